package live

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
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

// AtRisk lists what a patch to an object would lose or leave at a stale value, such
// as `env LOG_LEVEL`: each key that an earlier state repeats, and that after still
// has, but less often. The states that count are the live one and the last one sent.
func AtRisk(id ID, after *tree.Node, earlier ...*tree.Node) []string {
	if id.Group != "" {
		return nil // a custom resource's lists are replaced whole
	}
	var risks []string
	for _, before := range earlier {
		risks = append(risks, atRisk(before, after)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(risks)))
}

// UndoneBy reports whether next repeats a key that the dedupe merges. A patch from
// one entry to two leaves one, with the first value, which was the shadowed one.
func (s *Snapshot) UndoneBy(next *tree.Node) bool {
	merged := AtRisk(s.ID, s.Deduped, s.Now)
	return slices.ContainsFunc(AtRisk(s.ID, s.Deduped, next), func(key string) bool { return slices.Contains(merged, key) })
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
