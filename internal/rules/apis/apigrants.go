package apis

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// movedResource is a resource that left the extensions group.
type movedResource struct{ resource, kind, group string }

var movedResources = []movedResource{
	{"daemonsets", "DaemonSet", "apps"},
	{"deployments", "Deployment", "apps"},
	{"replicasets", "ReplicaSet", "apps"},
	{"ingresses", "Ingress", "networking.k8s.io"},
	{"networkpolicies", "NetworkPolicy", "networking.k8s.io"},
	{"podsecuritypolicies", "PodSecurityPolicy", "policy"},
}

// checkGrants reports each rule that has stopped granting something.
func checkGrants(p *engine.Pass, o *engine.Object) {
	const oldVersion = "extensions/v1beta1"
	rules := o.Root().All("rules[]")
	var granted map[groupResource]bool
	for _, rule := range rules {
		if !slices.Contains(rule.Get("apiGroups").Texts(), "extensions") {
			continue
		}
		if granted == nil {
			granted = grantedResources(rules)
		}
		// The admission plugin honours the verb use under either group.
		onlyUse := slices.Equal(rule.Get("verbs").Texts(), []string{"use"})
		var lost, groups []string
		for _, name := range rule.Get("resources").Texts() {
			for _, moved := range movedResources {
				if moved.isLost(name, granted) && !onlyUse &&
					!p.Target.Serves(oldVersion, moved.kind) && convert.Successor(moved.kind, oldVersion, p.Target) != "" {
					lost, groups = append(lost, name), append(groups, moved.group)
				}
			}
		}
		if lost != nil {
			slices.Sort(groups)
			p.Unfixed(o, rule, "a rule grants %s only in the group extensions, where the target does not serve that: if the access is needed, add %s to its apiGroups",
				strings.Join(slices.Compact(lost), ", "), strings.Join(slices.Compact(groups), " and "))
		}
	}
}

// groupResource is a resource as a rule names it. The empty resource stands for any in the group.
type groupResource struct{ group, resource string }

// grantedResources returns what rules grant in the groups that resources moved to.
func grantedResources(rules []*tree.Node) map[groupResource]bool {
	granted := map[groupResource]bool{}
	for _, rule := range rules {
		groups := rule.Get("apiGroups").Texts()
		for _, moved := range movedResources {
			if holds(groups, moved.group) {
				for _, resource := range append(rule.Get("resources").Texts(), "") {
					granted[groupResource{moved.group, resource}] = true
				}
			}
		}
	}
	return granted
}

// isLost reports whether name, in a rule for the old group, stands for this
// resource and nothing grants it in the new one.
func (m movedResource) isLost(name string, granted map[groupResource]bool) bool {
	if name == "*" { // its author knew of the move if the role has any of the new groups
		return !slices.ContainsFunc(movedResources, func(other movedResource) bool {
			return other.group != "policy" && granted[groupResource{other.group, ""}]
		}) && m.group != "policy"
	}
	resource, subresource, _ := strings.Cut(name, "/")
	return resource == m.resource && subresource != "rollback" && // which did not move
		!granted[groupResource{m.group, name}] && !granted[groupResource{m.group, "*"}] &&
		!granted[groupResource{m.group, "*/" + subresource}]
}
