package transforms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
	"github.com/chartshim/chartshim/internal/rules/scheduler/kubescheduler"
)

var schedulerRBAC = Rule{
	Name:    "scheduler-rbac",
	Summary: "Adds the rights without which a chart's own kube-scheduler never schedules",
	Doc: `Each release of kube-scheduler watches more kinds. Denied one, it neither leads nor schedules,
yet reports healthy. This rule adds the least that the binary needs to a role of the stream that is
bound to its account: list and watch on those kinds, binding pods, and its own lock. The finding
lists every right that was added.

It prefers a role that no one else has, and a Role for the lock. Adding to a shared role is lossy,
and names who else gains. Where the stream has no fitting role, the rule reports what to grant.`,
	Link: "https://kubernetes.io/docs/tasks/extend-kubernetes/configure-multiple-schedulers/",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: v1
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
	picks:  pickScheduler,
	across: grantSchedulerRights,
}

// grantor adds rights to the roles of one stream.
type grantor struct {
	*pass
	policy *rbac.Policy
	roles  map[*rbac.Object]*object
}

func grantSchedulerRights(p *pass, picked []*object) {
	var g *grantor
	for _, k := range findSchedulers(p, picked).all {
		if !k.UsesAccount() || p.exempts(k.workload) || k.Release != 0 && k.Release < lifecycle.Oldest {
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

func newGrantor(p *pass) *grantor {
	g := &grantor{pass: p, roles: map[*rbac.Object]*object{}}
	var all []*rbac.Object
	for _, o := range p.objects {
		if o.group() == "rbac.authorization.k8s.io" {
			role := &rbac.Object{Kind: o.kind, Namespace: o.namespace, Name: o.name, Root: o.root, MayHold: o.mayHold, Frozen: p.exempts(o)}
			all, g.roles[role] = append(all, role), o
		}
	}
	g.policy = rbac.NewPolicy(all, kubescheduler.BuiltInRoles(kubescheduler.Release(p.target.Minor())))
	return g
}

func (k *kubeScheduler) account() rbac.Account {
	name := cmp.Or(k.podSpec.Get("serviceAccountName").Text(), k.podSpec.Get("serviceAccount").Text(), "default")
	return rbac.Account{Namespace: k.workload.namespace, Name: name}
}

func (g *grantor) grantReads(k *kubeScheduler) {
	access := g.policy.Access(k.account(), rbac.Scope{Cluster: true})
	process := k.Process
	process.Release = cmp.Or(k.Release, kubescheduler.Release(g.target.Minor()))
	missing := access.Missing(process.Needs())
	switch rights := rbac.Describe(missing, ""); {
	case len(missing) == 0:
	case k.Release == 0:
		g.unfixed(k.workload, nil, "%s would lack %s, but the image does not tell its version: %s", process.Release, rights, nameTheScheduler)
	case len(access.Outside) > 0 && !access.Allows(kubescheduler.Bind):
		// The scheduler's main role is not in the stream, and may have them.
		g.reportMissing(k, access, rights+", cluster-wide")
	default:
		g.grant(k, access, missing, rights, "cluster-wide")
	}
}

func (g *grantor) grantLock(k *kubeScheduler, lock kubescheduler.Lock) {
	name := "of its lock's name"
	inSecret := slices.ContainsFunc(k.files, func(f *schedulerFile) bool { return f.owner.kind == "Secret" })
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
		g.unfixed(k.workload, nil, "the scheduler has the lock of the cluster's own, and would stop that one if it were granted it: set leaderElection.resourceName")
	case rivals && !k.Line.Open:
		g.unfixed(k.workload, nil, "the scheduler has the lock of the cluster's own, so only one of the two will run: set leaderElection.resourceName")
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
		g.fixed(o, o.root().Key("rules"), "%s", message)
	} else {
		g.lossy(o, o.root().Key("rules"), "%s; this role is shared, so %s gained that too", message, strings.Join(others, ", "))
	}
}

func (g *grantor) reportMissing(k *kubeScheduler, access *rbac.Access, rights string) {
	remedy := "no role of this stream can safely take that, so grant it"
	if len(access.Outside) > 0 {
		remedy = "check that " + strings.Join(access.Outside, " or ") + ", outside this stream, grants that"
	}
	g.unfixed(k.workload, nil, "%s needs %s: %s to ServiceAccount/%s", k.Release, rights, remedy, k.account().Name)
}
