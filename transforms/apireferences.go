package transforms

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/convert"
	"github.com/chartshim/chartshim/internal/tree"
)

// followMovedAPIs is the part of api-version that looks at references to other objects.
func followMovedAPIs(p *pass, o *object) {
	switch o.kind {
	case "HorizontalPodAutoscaler":
		if o.group() == "autoscaling" && p.target.Serves(o.apiVersion, o.kind) {
			repointScaleTarget(p, o)
			checkDescribedObjects(p, o)
		}
	case "Role", "ClusterRole":
		if o.group() == "rbac.authorization.k8s.io" {
			checkGrants(p, o)
		}
	}
}

// movedTo returns where the API that a reference names has gone, or "" if it has not.
func movedTo(p *pass, reference *tree.Node) string {
	kind, given := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	version, _ := p.renamed(kind, given)
	if !p.target.Serves(version, kind) {
		if successor := convert.Successor(kind, version, p.target); successor != "" {
			return successor
		}
	}
	if version == given {
		return ""
	}
	return version
}

func repointScaleTarget(p *pass, o *object) {
	reference := o.root().Get("spec", "scaleTargetRef")
	kind, from := reference.Get("kind").Text(), reference.Get("apiVersion").Text()
	to := movedTo(p, reference)
	// Old servers took a group that never held the workload, or none. New ones refuse none.
	if to == "" && (kind == "Deployment" || kind == "ReplicaSet" || kind == "StatefulSet") &&
		(!strings.Contains(from, "/") || strings.HasPrefix(from, "extensions/")) && !p.target.Serves(from, kind) {
		to = "apps/v1"
	}
	if to == "" {
		return
	}
	p.fixed(o, reference, "pointed scaleTargetRef at %s, where its %s now is", to, kind)
	if version := reference.Get("apiVersion"); version.IsScalar() {
		version.SetText(to)
	} else {
		reference.PutBefore("kind", tree.F("apiVersion", tree.String(to)))
	}
}

// checkDescribedObjects only reports: the group is part of the metric's name in
// the adapter that serves it, which the stream does not show.
func checkDescribedObjects(p *pass, o *object) {
	for _, path := range []string{"describedObject", "target"} {
		for _, reference := range o.root().All("spec.metrics[].object." + path) {
			from := reference.Get("apiVersion").Text()
			if to := movedTo(p, reference); to != "" && !sameGroup(from, to) {
				p.unfixed(o, reference, "a metric describes the kind %s under %s, which the target does not serve: name %s here and in the metrics adapter",
					reference.Get("kind").Text(), from, to)
			}
		}
	}
}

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
func checkGrants(p *pass, o *object) {
	const oldVersion = "extensions/v1beta1"
	rules := o.root().All("rules[]")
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
					!p.target.Serves(oldVersion, moved.kind) && convert.Successor(moved.kind, oldVersion, p.target) != "" {
					lost, groups = append(lost, name), append(groups, moved.group)
				}
			}
		}
		if lost != nil {
			slices.Sort(groups)
			p.unfixed(o, rule, "a rule grants %s only in the group extensions, where the target does not serve that: if the access is needed, add %s to its apiGroups",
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
			if slices.Contains(groups, moved.group) || slices.Contains(groups, "*") {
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
