package live

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/tree"
)

// mergeKey returns the field by which a patch names the entries of a list that
// the API lets hold duplicates, or "".
func mergeKey(list string) string {
	switch list {
	case "env", "imagePullSecrets", "secrets":
		return "name"
	case "ports":
		return "containerPort"
	case "hostAliases":
		return "ip"
	}
	return ""
}

// AtRisk lists what a patch from one state of an object to another would lose or
// leave at a stale value, such as `env LOG_LEVEL`: each key that is repeated
// before, and still there after, but less often.
func AtRisk(id ID, before, after *tree.Node) []string {
	if id.Group != "" {
		return nil // a custom resource's lists are replaced whole
	}
	return slices.Compact(slices.Sorted(slices.Values(atRisk(before, after))))
}

func atRisk(before, after *tree.Node) []string {
	var risks []string
	for field, old := range before.Fields() {
		updated := after.Get(field)
		switch key := mergeKey(field); {
		case updated == nil:
		case old.IsMap():
			risks = append(risks, atRisk(old, updated)...)
		case field == "containers" || field == "initContainers":
			named := groupBy("name", updated)
			for _, container := range old.Items() {
				for _, same := range named[container.Get("name").Text()] {
					risks = append(risks, atRisk(container, same)...)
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
		value := item.Get(key).Text()
		groups[value] = append(groups[value], item)
	}
	return groups
}
