package dedupe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// AtRisk lists what a patch to an object would lose or leave at a stale value, such
// as `env LOG_LEVEL`: each key that an earlier state repeats, and that after still
// has, but less often. The states that count are the live one and the last one sent.
func AtRisk(id object.ID, after *tree.Node, earlier ...*tree.Node) []string {
	return keysWhere(id, after, earlier, func(old, kept int) bool { return kept > 0 && kept < old })
}

// Repeated lists the keys that after has, and that it or an earlier state repeats.
func Repeated(id object.ID, after *tree.Node, earlier ...*tree.Node) []string {
	return keysWhere(id, after, append(earlier, after), func(old, kept int) bool { return kept > 0 && old > 1 })
}

func keysWhere(id object.ID, after *tree.Node, earlier []*tree.Node, counts func(old, kept int) bool) []string {
	if id.Group != "" {
		return nil // a custom resource's lists are replaced whole
	}
	var keys []string
	for _, before := range earlier {
		compareKeys(before, after, func(key string, old, kept []*tree.Node) {
			if counts(len(old), len(kept)) {
				keys = append(keys, key)
			}
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// Survive reports whether the result of a patch has some keys as the chart means them. It does where
// the patch happens to send the surviving entry again, after deleting the key.
func Survive(keys []string, goal, result *tree.Node) bool {
	survive := true
	compareKeys(goal, result, func(key string, wanted, got []*tree.Node) {
		if strings.HasPrefix(key, "env ") && len(got) > 0 && !refersToOthers(wanted[len(wanted)-1]) { // only the last has an effect
			wanted, got = wanted[len(wanted)-1:], got[len(got)-1:]
		}
		survive = survive && (!slices.Contains(keys, key) || slices.EqualFunc(wanted, got, isEntryAsSent))
	})
	return survive
}

// refersToOthers reports whether an env entry may take its value from an earlier one.
func refersToOthers(entry *tree.Node) bool {
	return strings.Contains(entry.Get("value").Text(), "$(") || len(entry.All("valueFrom.*.optional")) > 0
}

// isEntryAsSent allows for a server's defaults, but for nothing that a deleted entry left.
func isEntryAsSent(sent, stored *tree.Node) bool {
	for field, value := range stored.Fields() {
		isDefault := field == "protocol" && value.Text() == "TCP" || field == "targetPort" && tree.Equal(value, stored.Get("port"))
		if sent.Get(field) == nil && !isDefault {
			return false
		}
	}
	return object.States(sent, stored)
}

// compareKeys visits each key of a's lists, with its entries in a and in b.
func compareKeys(a, b *tree.Node, visit func(key string, inA, inB []*tree.Node)) {
	for field, value := range a.Fields() {
		other := b.Get(field)
		switch key := duplicates.PatchKey(field); {
		case value.IsMap():
			compareKeys(value, other, visit)
		case field == "containers" || field == "initContainers":
			named := groupBy("name", other)
			for _, container := range value.Items() {
				for _, same := range named[container.Get("name").Text()] {
					compareKeys(container, same, visit)
				}
			}
		case key != "":
			others := groupBy(key, other)
			for name, entries := range groupBy(key, value) {
				if name != "" {
					visit(field+" "+name, entries, others[name])
				}
			}
		}
	}
}

func groupBy(key string, list *tree.Node) map[string][]*tree.Node {
	groups := map[string][]*tree.Node{}
	for _, item := range list.Items() {
		value := cmp.Or(item.Get(key), item).Text() // a finalizer is its own key
		groups[value] = append(groups[value], item)
	}
	return groups
}
