package rbac

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Object is a role or binding of the stream. An empty Namespace is the release's.
type Object struct {
	Kind, Namespace, Name string
	// Root is costly, and MayHold is a cheap search of the object's text.
	Root    func() *tree.Node
	MayHold func(word string) bool
	// Frozen says that it must not be edited.
	Frozen bool
}

// Account is a service account. An empty Namespace is the release's.
type Account struct{ Namespace, Name string }

type roleKey struct{ kind, namespace, name string }

// Policy is a stream's roles and bindings.
type Policy struct {
	builtIn      map[string][]Right
	roles        map[roleKey]*Object
	clusterRoles []*Object
	aggregators  []*Object

	// byAccount and byGroup hold the bindings of each subject, and byRole those
	// of each role.
	byAccount map[Account][]*Object
	byGroup   map[string][]*Object
	byRole    map[roleKey][]*Object
	// namespaces has those in which bindings expect an account of each name.
	namespaces map[string]map[string]bool
}

// NewPolicy indexes objects. builtIn has the rights of the cluster's own roles, by name.
func NewPolicy(objects []*Object, builtIn map[string][]Right) *Policy {
	p := &Policy{
		builtIn: builtIn, roles: map[roleKey]*Object{}, namespaces: map[string]map[string]bool{},
		byAccount: map[Account][]*Object{}, byGroup: map[string][]*Object{}, byRole: map[roleKey][]*Object{},
	}
	for _, o := range objects {
		if strings.HasPrefix(o.Kind, "Cluster") {
			o.Namespace = ""
		}
		switch o.Kind {
		case "ClusterRole":
			p.clusterRoles = append(p.clusterRoles, o)
			if isAggregator(o) {
				p.aggregators = append(p.aggregators, o)
			}
			fallthrough
		case "Role":
			p.roles[o.key()] = o
		case "RoleBinding", "ClusterRoleBinding":
			p.addBinding(o)
		}
	}
	return p
}

func (o *Object) key() roleKey { return roleKey{o.Kind, o.Namespace, o.Name} }

func (p *Policy) addBinding(binding *Object) {
	role := roleRef(binding)
	p.byRole[role] = append(p.byRole[role], binding)
	for _, subject := range binding.Root().All("subjects[]") {
		if account, ok := accountOf(subject, binding); ok {
			p.byAccount[account] = append(p.byAccount[account], binding)
			if p.namespaces[account.Name] == nil {
				p.namespaces[account.Name] = map[string]bool{}
			}
			if account.Namespace != "" {
				p.namespaces[account.Name][account.Namespace] = true
			}
		} else if name := subject.Get("name").Text(); subject.Get("kind").Text() == "Group" {
			p.byGroup[name] = append(p.byGroup[name], binding)
		}
	}
}

func roleRef(binding *Object) roleKey {
	ref := binding.Root().Get("roleRef")
	key := roleKey{kind: ref.Get("kind").Text(), name: ref.Get("name").Text()}
	if key.kind == "Role" {
		key.namespace = binding.Namespace
	}
	return key
}

func accountOf(subject *tree.Node, binding *Object) (Account, bool) {
	name := subject.Get("name").Text()
	switch subject.Get("kind").Text() {
	case "ServiceAccount":
		return Account{cmp.Or(subject.Get("namespace").Text(), binding.Namespace), name}, true
	case "User":
		rest, isAccount := strings.CutPrefix(name, "system:serviceaccount:")
		namespace, name, _ := strings.Cut(rest, ":")
		return Account{namespace, name}, isAccount
	}
	return Account{}, false
}

func isAggregator(role *Object) bool {
	return role.MayHold("aggregationRule") && role.Root().Get("aggregationRule") != nil
}

// selects reports whether an aggregated role takes in the rules of member.
func selects(aggregator, member *Object) bool {
	labels := member.Root().Get("metadata", "labels")
	return member.Kind == "ClusterRole" && aggregator != member &&
		slices.ContainsFunc(aggregator.Root().All("aggregationRule.clusterRoleSelectors[]"), func(selector *tree.Node) bool {
			return matches(selector, labels)
		})
}

func matches(selector, labels *tree.Node) bool {
	for key, value := range selector.Get("matchLabels").Fields() {
		if labels.Key(key) == nil || labels.Get(key).Text() != value.Text() {
			return false
		}
	}
	for _, expression := range selector.All("matchExpressions[]") {
		key, operator := expression.Get("key").Text(), expression.Get("operator").Text()
		found := labels.Key(key) != nil
		if operator == "In" || operator == "NotIn" {
			found = found && slices.Contains(expression.Get("values").Texts(), labels.Get(key).Text())
		}
		if found != (operator == "In" || operator == "Exists") {
			return false
		}
	}
	return true
}

// closure returns start, and each of candidates that is linked to it, directly or not.
func closure(start *Object, candidates []*Object, linked func(found, candidate *Object) bool, follows func(*Object) bool) []*Object {
	all, seen := []*Object{start}, map[*Object]bool{start: true}
	for i := 0; i < len(all); i++ {
		if !follows(all[i]) {
			continue
		}
		for _, candidate := range candidates {
			if !seen[candidate] && linked(all[i], candidate) {
				all, seen[candidate] = append(all, candidate), true
			}
		}
	}
	return all
}

// sources returns the roles whose rules a role has: itself, or what it aggregates.
func (p *Policy) sources(role *Object) []*Object {
	return slices.DeleteFunc(closure(role, p.clusterRoles, selects, isAggregator), isAggregator)
}

// heirs returns a role, and the aggregated roles that take in its rules.
func (p *Policy) heirs(role *Object) []*Object {
	takesIn := func(member, aggregator *Object) bool { return selects(aggregator, member) }
	return closure(role, p.aggregators, takesIn, func(member *Object) bool { return member.Kind == "ClusterRole" })
}
