package upgrade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// clearLeftovers removes each field that the server refuses, and that only the server
// itself has set, as it does rollingUpdate. It reports whether there was any.
func (x *examination) clearLeftovers(refusal *metav1.Status) (found bool) {
	if x.Method == Put || !x.runs(liverules.ImmutableFieldName, x.o) {
		return false
	}
	for _, cause := range causesOf(refusal) {
		keys := strings.Split(cause.Field, ".")
		path := fieldPath(keys...)
		owners := slices.DeleteFunc(x.now.managers(), func(entry *tree.Node) bool { return managedBy(beforeFirstApply)(entry) || !ownsAt(entry, path) })
		if x.now.root.Get(keys...) == nil || x.goal.Get(keys...) != nil || x.goal.Get(keys[:len(keys)-1]...) == nil || x.before.rootOf(x.o.ID).Get(keys...) != nil ||
			slices.ContainsFunc(x.cleared, func(other []string) bool { return slices.Equal(other, keys) }) ||
			slices.ContainsFunc(owners, func(entry *tree.Node) bool { return !managedBy(helmManager)(entry) }) {
			continue
		}
		found, x.cleared = true, append(x.cleared, keys)
		message := "cleared " + cause.Field + ", which the server filled in and refuses beside the chart's new values"
		switch {
		case x.Method == Patch:
			x.tell(liverules.ImmutableFieldName, engine.Fixed, message, setNull(keys))
		case len(owners) == 0 || !x.migrates(): // else Helm prunes it by itself
			x.unseen = true
			x.edits = append(x.edits, managersEdit(x.o, "hand", "handed", cause.Field+" of the live "+x.o.String()+" to Helm, which prunes it", pruning(keys)))
			x.tell(liverules.ImmutableFieldName, engine.Fixed, message, nil)
		}
	}
	return found
}

// setNull makes a patch delete a field.
func setNull(keys []string) func(*tree.Node) {
	return func(root *tree.Node) { root.Get(keys[:len(keys)-1]...).Set(keys[len(keys)-1], tree.Null()) }
}

// pruning returns the managers of an object, with a field given to Helm alone. Its next apply lacks the field, and so removes it.
func pruning(keys []string) func(*live) []*tree.Node {
	return func(now *live) []*tree.Node {
		owned := fieldpath.NewSet()
		var own func(n *tree.Node, keys []string)
		own = func(n *tree.Node, keys []string) {
			owned.Insert(fieldPath(keys...))
			for key, value := range n.Fields() {
				own(value, append(slices.Clone(keys), key))
			}
		}
		own(now.root.Get(keys...), keys)
		managers := releasing(fieldPath(keys...), managedBy(helmManager))(now)
		i := slices.IndexFunc(managers, isHelmsApply)
		if i < 0 {
			i = slices.IndexFunc(managers, managedBy(helmManager))
		}
		if i >= 0 {
			managers[i] = withFieldSet(managers[i], fieldSet(managers[i]).Union(owned))
		}
		return managers
	}
}
