package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

// RBAC adds the rights that a scheduler needs.
func RBAC(given component.Versions) engine.Rule {
	return engine.Rule{
		Name:    "scheduler-rbac",
		Summary: "Adds the RBAC permissions that a chart's own kube-scheduler needs in order to schedule",
		Doc: "Each release of kube-scheduler watches more kinds. If it is denied one, it looks healthy and schedules nothing. The rule adds " +
			"[the fewest permissions](kube-scheduler.md#rbac-permissions) to a role in the input, or else says what to grant.",
		Link: "https://kubernetes.io/docs/tasks/extend-kubernetes/configure-multiple-schedulers/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata: {name: packer, namespace: batch}
spec:
  serviceAccountName: packer
  containers:
    - name: scheduler
      image: registry.k8s.io/kube-scheduler:v1.34.3
      command: [kube-scheduler, --leader-elect-resource-name=packer]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: packer}
rules:
  - apiGroups: ["", apps, policy, storage.k8s.io]
    resources: ["*"]
    verbs: [create, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: packer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: packer}
subjects:
  - {kind: ServiceAccount, name: packer, namespace: batch}
`},
		Picks:  pickScheduler,
		Across: func(p *engine.Pass, picked []*engine.Object) { grantSchedulerRights(p, picked, given) },
	}
}

// grantor adds rights to the roles of one stream.
type grantor struct {
	*engine.Pass
	policy *rbac.Policy
	roles  map[*rbac.Object]*engine.Object
}

func grantSchedulerRights(p *engine.Pass, picked []*engine.Object, given component.Versions) {
	var g *grantor
	for _, k := range findSchedulers(p, picked, given).all {
		if !k.UsesAccount() || p.Exempts(k.workload) || k.Release != 0 && k.Release < lifecycle.Oldest {
			continue
		}
		if g == nil {
			g = newGrantor(p)
		}
		g.grantReads(k)
		if lock, ok := k.Lock(); ok && k.Release != 0 {
			g.grantLock(k, lock)
		}
	}
}

func newGrantor(p *engine.Pass) *grantor {
	g := &grantor{Pass: p, roles: map[*rbac.Object]*engine.Object{}}
	var all []*rbac.Object
	for _, o := range p.Objects() {
		if o.Group() == "rbac.authorization.k8s.io" {
			role := &rbac.Object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Root: o.Root, MayHold: o.MayHold, Frozen: p.Exempts(o)}
			all, g.roles[role] = append(all, role), o
		}
	}
	g.policy = rbac.NewPolicy(all, kubescheduler.BuiltInRoles(kubescheduler.Release(p.Target.Minor())))
	return g
}

func (k *kubeScheduler) account() rbac.Account {
	name := cmp.Or(k.podSpec.Get("serviceAccountName").Text(), k.podSpec.Get("serviceAccount").Text(), "default")
	return rbac.Account{Namespace: k.workload.Namespace, Name: name}
}

func (g *grantor) grantReads(k *kubeScheduler) {
	access := g.policy.Access(k.account(), rbac.Scope{Cluster: true})
	process := k.Process
	process.Release = cmp.Or(k.Release, kubescheduler.Release(g.Target.Minor()))
	missing := access.Missing(process.Needs())
	switch rights := rbac.Describe(missing, ""); {
	case len(missing) == 0:
	case k.Release == 0:
		g.Unfixed(k.workload, nil, "%s would lack %s, but the image does not tell its version: %s", process.Release, rights, nameTheScheduler)
	case len(access.Outside) > 0 && !access.Allows(kubescheduler.Bind):
		// The scheduler's main role is not in the stream, and may have them.
		g.reportMissing(k, access, rights+", cluster-wide")
	default:
		g.grant(k, access, missing, rights, "cluster-wide")
	}
}

func (g *grantor) grantLock(k *kubeScheduler, lock kubescheduler.Lock) {
	name := "of its lock's name"
	inSecret := slices.ContainsFunc(k.files, func(f *schedulerFile) bool { return f.owner.Kind == "Secret" })
	if lock.Name.Origin == argv.Literal && !inSecret {
		name = fmt.Sprintf("named %q", lock.Name.Text)
	}
	certain := lock.Name.Known() && lock.Namespace.Origin != argv.Unknown
	if !lock.Name.Known() {
		lock.Name.Text = rbac.AnyName
	}
	access := g.policy.Access(k.account(), rbac.Scope{Namespace: lock.Namespace.Text})
	missing := access.Missing(lock.Needs())
	rivals := k.RivalsDefault(lock)
	switch rights := rbac.Describe(missing, name); {
	case rivals && len(missing) > 0:
		g.Unfixed(k.workload, nil, "the scheduler has the lock of the cluster's own, and would stop that one if it were granted it: set leaderElection.resourceName")
	case rivals && !k.Line.Open:
		g.Unfixed(k.workload, nil, "the scheduler has the lock of the cluster's own, so only one of the two will run: set leaderElection.resourceName")
	case len(missing) == 0:
	case !certain:
		g.reportMissing(k, access, rights+", in its lock's namespace")
	default:
		g.grant(k, access, missing, rights, "in its lock's namespace")
	}
}

func (g *grantor) grant(k *kubeScheduler, access *rbac.Access, missing []rbac.Right, rights, where string) {
	role, others := access.Grant(missing)
	if role == nil {
		g.reportMissing(k, access, rights+", "+where)
		return
	}
	o := g.roles[role]
	message := fmt.Sprintf("added what %s in %s needs: %s", k.Release, k.workload, rights)
	if len(others) == 0 {
		g.Fixed(o, o.Root().Key("rules"), "%s", message)
	} else {
		g.Lossy(o, o.Root().Key("rules"), "%s; this role is shared, so %s gained that too", message, strings.Join(others, ", "))
	}
}

func (g *grantor) reportMissing(k *kubeScheduler, access *rbac.Access, rights string) {
	remedy := "no role of this stream can safely take that, so grant it"
	if len(access.Outside) > 0 {
		remedy = "check that " + strings.Join(access.Outside, " or ") + ", outside this stream, grants that"
	}
	g.Unfixed(k.workload, nil, "%s needs %s: %s to ServiceAccount/%s", k.Release, rights, remedy, k.account().Name)
}
