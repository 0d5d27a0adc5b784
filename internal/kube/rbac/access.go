package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Access is what one account may do in one scope.
type Access struct {
	policy  *Policy
	account Account
	// roles are the stream's, with those bound in the namespace alone first.
	roles []*Object
	rules []policyRule
	// Outside names the bound roles whose rules the stream does not show.
	Outside []string
}

// Scope is where a right is needed: in the whole cluster, or in a namespace.
type Scope struct {
	Cluster bool
	// Namespace is empty for the account's own.
	Namespace string
}

// Access returns what the bindings give an account in a scope.
func (p *Policy) Access(account Account, scope Scope) *Access {
	// A chart leaves the release's namespace out, except in its bindings' subjects.
	if named := p.namespaces[account.Name]; account.Namespace == "" && len(named) == 1 {
		account.Namespace = slices.Collect(maps.Keys(named))[0]
	} else if account.Namespace == "" && named[scope.Namespace] {
		account.Namespace = scope.Namespace
	}
	a := &Access{policy: p, account: account}
	bindings := slices.Concat(p.byAccount[account], p.byAccount[Account{Name: account.Name}],
		p.byGroup["system:serviceaccounts:"+account.Namespace], p.byGroup["system:serviceaccounts"], p.byGroup["system:authenticated"])
	seen := map[roleKey]bool{}
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		for _, binding := range bindings {
			inScope := kind == "ClusterRoleBinding" || !scope.Cluster && a.sameNamespace(binding.Namespace, scope.Namespace)
			if role := roleRef(binding); binding.Kind == kind && inScope && !seen[role] {
				seen[role] = true
				a.addRole(role)
			}
		}
	}
	return a
}

// sameNamespace takes an empty one for the account's, and for any where that is unknown too.
func (a *Access) sameNamespace(x, y string) bool {
	x, y = cmp.Or(x, a.account.Namespace), cmp.Or(y, a.account.Namespace)
	return x == y || x == "" || y == ""
}

// spellings returns a role's key, and the other way to write it if it is in the
// account's namespace.
func (a *Access) spellings(key roleKey) []roleKey {
	if home := a.account.Namespace; key.kind == "Role" && home != "" && (key.namespace == "" || key.namespace == home) {
		return []roleKey{{key.kind, home, key.name}, {key.kind, "", key.name}}
	}
	return []roleKey{key}
}

func (a *Access) addRole(key roleKey) {
	for _, spelling := range a.spellings(key) {
		if role := a.policy.roles[spelling]; role != nil {
			for _, source := range a.policy.sources(role) {
				a.roles, a.rules = append(a.roles, source), append(a.rules, readRules(source.Root())...)
			}
			if isAggregator(role) {
				a.Outside = append(a.Outside, "what ClusterRole/"+key.name+" aggregates")
			}
			return
		}
	}
	if rights, known := a.policy.builtIn[key.name]; known {
		a.rules = append(a.rules, compact(rights)...)
	} else {
		a.Outside = append(a.Outside, key.kind+"/"+key.name)
	}
}

// Allows reports whether a role is known to grant a right.
func (a *Access) Allows(right Right) bool {
	return slices.ContainsFunc(a.rules, func(rule policyRule) bool { return rule.allows(right) })
}

// Missing returns those of rights that no role is known to grant.
func (a *Access) Missing(rights []Right) []Right {
	return slices.DeleteFunc(slices.Clone(rights), a.Allows)
}

// Grant adds rights to the bound role that reaches the fewest others, and returns
// it with their names. The role is nil where none may be edited, or each would
// give the rights to a whole group.
func (a *Access) Grant(rights []Right) (role *Object, others []string) {
	for _, candidate := range a.roles {
		if rules := candidate.Root().Get("rules"); candidate.Frozen || rules != nil && !rules.IsList() {
			continue
		}
		if sharers, bounded := a.sharers(candidate); bounded && (role == nil || len(sharers) < len(others)) {
			role, others = candidate, sharers
		}
	}
	if role == nil {
		return nil, nil
	}
	if role.Root().Get("rules").Len() == 0 {
		role.Root().Set("rules", tree.List())
	}
	for _, rule := range compact(rights) {
		role.Root().Get("rules").Append(rule.node())
	}
	return role, others
}

// sharers returns who else has a role, unless that is a group.
func (a *Access) sharers(role *Object) (names []string, bounded bool) {
	for _, heir := range a.policy.heirs(role) {
		for label := range heir.Root().Get("metadata", "labels").Fields() {
			if strings.HasPrefix(label, "rbac.authorization.k8s.io/aggregate-to-") {
				return nil, false
			}
		}
		for _, key := range a.spellings(heir.key()) {
			for _, binding := range a.policy.byRole[key] {
				for _, subject := range binding.Root().All("subjects[]") {
					kind := subject.Get("kind").Text()
					if kind == "Group" {
						return nil, false
					}
					if other, ok := accountOf(subject, binding); !ok || other.Name != a.account.Name || !a.sameNamespace(other.Namespace, "") {
						names = append(names, kind+"/"+subject.Get("name").Text())
					}
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}
