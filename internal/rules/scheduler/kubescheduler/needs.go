package kubescheduler

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/scheduler/argv"
)

// informers returns what the process lists and watches.
func (p Process) informers() []informer {
	gates := p.gates()
	return slices.DeleteFunc(slices.Clone(informers), func(i informer) bool {
		on, isSet := gates[i.gate]
		switch {
		case i.gate != "" && isSet && !on, i.plugins != nil && !slices.ContainsFunc(i.plugins, p.mayRun):
			return true
		case on && i.optIn > 0:
			return p.Release < i.optIn
		}
		return p.Release < i.since || p.Release >= i.gone
	})
}

// mayRun is false for a plugin that every profile switches off altogether.
func (p Process) mayRun(plugin string) bool {
	all := profiles(p.Config)
	v, _ := versionOf(p.Config)
	return len(all) == 0 || v < v1beta3 || slices.ContainsFunc(all, func(each profile) bool {
		return each.enabled("*", plugin) != nil || plugin != selectorSpread && !each.disables(multiPoint, plugin)
	})
}

// Unserved returns the APIs that the process would wait for for ever.
func (p Process) Unserved(serves func(apiVersion, kind string) bool) []string {
	var missing []string
	for _, i := range p.informers() {
		// One that a gate switched on early has some older version.
		if p.Release >= i.since && !serves(i.apiVersion, i.kind) {
			missing = append(missing, i.apiVersion+" "+i.kind)
		}
	}
	return missing
}

// Needs returns the cluster-wide rights without which the process schedules nothing.
func (p Process) Needs() []rbac.Right {
	var rights []rbac.Right
	for _, i := range p.informers() {
		rights = append(rights, i.rights()...)
	}
	bindsAll := func(extender *tree.Node) bool {
		return extender.Get("bindVerb").Text() != "" && extender.Get("managedResources").Len() == 0
	}
	if !slices.ContainsFunc(p.Config.All("extenders[]"), bindsAll) {
		rights = append(rights, Bind)
	}
	return rights
}

// Bind is the right to bind a pod, which only a scheduler's role has.
var Bind = rbac.Right{Resource: "pods/binding", Verb: "create"}

func (i informer) rights() []rbac.Right {
	apiGroup, _ := lifecycle.SplitAPIVersion(i.apiVersion)
	return rbac.Rights(apiGroup, i.resource, "", "list", "watch")
}

// Needs returns the rights on the lock, in its namespace. RBAC cannot limit
// create to a name.
func (l Lock) Needs() []rbac.Right {
	var rights []rbac.Right
	for _, resource := range l.Resources {
		rights = slices.Concat(rights, lockRights(resource, l.Name.Text))
	}
	return rights
}

func lockRights(resource, name string) []rbac.Right {
	apiGroup := ""
	if resource == leases {
		apiGroup = "coordination.k8s.io"
	}
	return slices.Concat(rbac.Rights(apiGroup, resource, "", "create"), rbac.Rights(apiGroup, resource, name, "get", "update"))
}

// UsesAccount is false where a kubeconfig, not the pod's account, says who the process is.
func (p Process) UsesAccount() bool {
	flag := p.flag("kubeconfig")
	byFlag := flag.Text != "" || flag.Origin == argv.Unknown
	return !byFlag && p.Config.Get("clientConnection", "kubeconfig").Text() == ""
}

// RivalsDefault reports whether a scheduler with another name has the lock of the
// cluster's own, so that only one of them could run at a time.
func (p Process) RivalsDefault(lock Lock) bool {
	names := slices.Concat(p.Config.All("schedulerName"), p.Config.All("profiles[].schedulerName"))
	isDefault := len(names) == 0 || slices.ContainsFunc(names, func(name *tree.Node) bool { return name.Text() == defaultName })
	if flag := p.flag("scheduler-name"); !p.hasConfig() && flag.Origin != argv.Absent {
		isDefault = flag.Text == defaultName
	}
	return !isDefault && lock.Name.Text == "kube-scheduler" && lock.Namespace.Text == "kube-system"
}

// BuiltInRoles returns what a cluster's own roles grant that a scheduler needs.
// They follow the cluster's release, not the binary's.
func BuiltInRoles(cluster Release) map[string][]rbac.Right {
	scheduler := append(lockRights(leases, "kube-scheduler"), Bind)
	if cluster < 28 {
		scheduler = append(scheduler, lockRights("endpoints", "kube-scheduler")...)
	}
	var volumes []rbac.Right
	for _, i := range informers {
		rights := i.rights()
		if i.resource == "storageclasses" || strings.HasPrefix(i.resource, "persistentvolume") {
			volumes = append(volumes, rights...)
		}
		if i.resource != "storageclasses" && cluster >= i.since {
			scheduler = append(scheduler, rights...)
		}
	}
	return map[string][]rbac.Right{
		"system:kube-scheduler":                     scheduler,
		"system:volume-scheduler":                   volumes,
		"cluster-admin":                             {{Group: "*", Resource: "*", Verb: "*"}},
		"system:auth-delegator":                     nil,
		"extension-apiserver-authentication-reader": nil,
	}
}
