package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	liverules "github.com/chartshim/chartshim/internal/rules/live"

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
		compareKeys(before, after, func(key string, old, kept []*tree.Node) {
			if len(kept) > 0 && len(kept) < len(old) {
				risks = append(risks, key)
			}
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(risks)))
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

// patchKeeps reports whether Helm's patch leaves the keys at risk as the chart has them.
// It does where it happens to send the surviving entry again, after deleting the key.
func (x *examination) patchKeeps(risks []string) (bool, error) {
	// A dry run would not meet the object as Helm's patch will.
	if x.dedupeOf(x.o.ID) != nil {
		return false, nil
	}
	answer, err := x.patched(x.o, x.goal, x.now)
	if err != nil || answer.Body == nil {
		return false, err
	}
	result, err := parseLive(x.o.ID, answer.Body)
	if err != nil {
		return false, err
	}
	keeps := true
	compareKeys(x.goal, result.root, func(key string, wanted, got []*tree.Node) {
		keeps = keeps && (!slices.Contains(risks, key) || slices.EqualFunc(wanted, got, isEntryAsSent))
	})
	return keeps, nil
}

// isEntryAsSent allows for a server's defaults, but for nothing that a deleted entry left.
func isEntryAsSent(sent, stored *tree.Node) bool {
	for field, value := range stored.Fields() {
		isDefault := field == "protocol" && value.Text() == "TCP" || field == "targetPort" && tree.Equal(value, stored.Get("port"))
		if sent.Get(field) == nil && !isDefault {
			return false
		}
	}
	return states(sent, stored)
}

// replaceUnmerged is for duplicates that cannot be merged, and that Helm's patch would delete.
func (x *examination) replaceUnmerged(risks []string) error {
	fault := "it repeats " + strings.Join(risks, ", ") + " in a way that cannot be merged, and Helm's patch would delete every copy"
	asNew, err := x.askAsNew()
	if err != nil {
		return err
	}
	wayOut, err := x.replace(fault, asNew)
	if err == nil && wayOut != "" {
		// This stops whichever rules are on, since a value would be lost.
		x.verdicts = []verdict{{
			object: x.o, rule: liverules.ImmutableFieldName, outcome: engine.Unfixed, stops: true,
			message: fault + "; run this once with --force (Helm 4: --force-replace), or " + wayOut,
		}}
	}
	return err
}
