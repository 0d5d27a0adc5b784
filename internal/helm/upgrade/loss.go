package upgrade

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// atRisk lists what a patch to an object would lose or leave at a stale value, such
// as `env LOG_LEVEL`: each key that an earlier state repeats, and that after still
// has, but less often. The states that count are the live one and the last one sent.
func atRisk(id ID, after *tree.Node, earlier ...*tree.Node) []string {
	if id.Group != "" {
		return nil // a custom resource's lists are replaced whole
	}
	var risks []string
	for _, before := range earlier {
		risks = append(risks, shrunkKeys(before, after)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(risks)))
}

func shrunkKeys(before, after *tree.Node) []string {
	var risks []string
	for field, old := range before.Fields() {
		updated := after.Get(field)
		switch key := duplicates.PatchKey(field); {
		case updated == nil:
		case old.IsMap():
			risks = append(risks, shrunkKeys(old, updated)...)
		case field == "containers" || field == "initContainers":
			named := groupBy("name", updated)
			for _, container := range old.Items() {
				for _, same := range named[container.Get("name").Text()] {
					risks = append(risks, shrunkKeys(container, same)...)
				}
			}
		case key != "":
			kept := groupBy(key, updated)
			for value, entries := range groupBy(key, old) {
				if count := len(kept[value]); value != "" && count > 0 && count < len(entries) {
					risks = append(risks, fmt.Sprintf("%s %s", field, value))
				}
			}
		}
	}
	return risks
}

func groupBy(key string, list *tree.Node) map[string][]*tree.Node {
	groups := map[string][]*tree.Node{}
	for _, item := range list.Items() {
		value := cmp.Or(item.Get(key), item).Text() // a finalizer is its own key
		groups[value] = append(groups[value], item)
	}
	return groups
}
