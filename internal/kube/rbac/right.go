// Package rbac works out what a stream's roles let a service account do, and
// which of them to add a right to.
package rbac

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Right is one verb on one resource. With no Name it is on every object.
type Right struct{ Group, Resource, Name, Verb string }

// Rights returns a right for each verb.
func Rights(group, resource, name string, verbs ...string) []Right {
	var rights []Right
	for _, verb := range verbs {
		rights = append(rights, Right{group, resource, name, verb})
	}
	return rights
}

// policyRule is an entry of a role's rules.
type policyRule struct{ Groups, Resources, Names, Verbs []string }

func readRules(role *tree.Node) []policyRule {
	var rules []policyRule
	for _, rule := range role.All("rules[]") {
		rules = append(rules, policyRule{
			rule.Get("apiGroups").Texts(), rule.Get("resources").Texts(), rule.Get("resourceNames").Texts(), rule.Get("verbs").Texts(),
		})
	}
	return rules
}

// AnyName is a right's Name that a rule for any one object meets.
const AnyName = "\x00"

func (r policyRule) allows(right Right) bool {
	has := func(list []string, want string) bool {
		return slices.Contains(list, want) || slices.Contains(list, "*")
	}
	_, subresource, _ := strings.Cut(right.Resource, "/")
	return has(r.Verbs, right.Verb) && has(r.Groups, right.Group) &&
		(has(r.Resources, right.Resource) || subresource != "" && slices.Contains(r.Resources, "*/"+subresource)) &&
		(len(r.Names) == 0 || right.Name == AnyName || right.Name != "" && slices.Contains(r.Names, right.Name))
}

// compact returns few rules that grant these rights and no others. The verbs of
// one resource have to be adjacent.
func compact(rights []Right) []policyRule {
	var byResource []policyRule
	for i, right := range rights {
		if i == 0 || rights[i-1] != (Right{right.Group, right.Resource, right.Name, rights[i-1].Verb}) {
			byResource = append(byResource, policyRule{Groups: []string{right.Group}, Resources: []string{right.Resource}})
		}
		rule := &byResource[len(byResource)-1]
		if rule.Verbs = append(rule.Verbs, right.Verb); right.Name != "" {
			rule.Names = []string{right.Name}
		}
	}
	var rules []policyRule
	for _, rule := range byResource {
		alike := slices.IndexFunc(rules, func(r policyRule) bool {
			return r.Groups[0] == rule.Groups[0] && slices.Equal(r.Verbs, rule.Verbs) && slices.Equal(r.Names, rule.Names)
		})
		if alike < 0 {
			rules = append(rules, rule)
		} else {
			rules[alike].Resources = append(rules[alike].Resources, rule.Resources...)
		}
	}
	return rules
}

func (r policyRule) node() *tree.Node {
	rule := tree.Map(tree.F("apiGroups", tree.Strings(r.Groups...)), tree.F("resources", tree.Strings(r.Resources...)))
	if len(r.Names) > 0 {
		rule.Set("resourceNames", tree.Strings(r.Names...))
	}
	rule.Set("verbs", tree.Strings(r.Verbs...))
	return rule
}

// Describe lists rights for a person, with object in place of any name, which
// may be a secret: "list, watch on pods, csinodes.storage.k8s.io".
func Describe(rights []Right, object string) string {
	var parts []string
	var lastVerbs string
	for _, rule := range compact(rights) {
		var resources []string
		for _, resource := range rule.Resources {
			resources = append(resources, strings.TrimSuffix(resource+"."+rule.Groups[0], "."))
		}
		verbs, list := strings.Join(rule.Verbs, ", "), strings.Join(resources, ", ")
		if len(rule.Names) > 0 {
			list += " " + object
		}
		if verbs == lastVerbs {
			parts[len(parts)-1] += ", " + list
		} else {
			parts = append(parts, verbs+" on "+list)
		}
		lastVerbs = verbs
	}
	return strings.Join(parts, "; ")
}
