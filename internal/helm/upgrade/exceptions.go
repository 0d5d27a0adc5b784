package upgrade

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// oldGroup is the only API whose objects also go by another group's name.
const oldGroup = "extensions/v1beta1"

// exceptions are objects that both sides of a step must have repaired otherwise
// than the rules alone would.
type exceptions struct {
	// frozen exist with duplicates and keep them: they cannot be changed, or the chart keeps some.
	frozen []ID
	// moved leave oldGroup though it is served, because the other side has. Helm
	// would take the two names for two objects, and delete the old one, which is both.
	moved []ID
}

func (e exceptions) policy(namespace string) engine.Policy {
	if len(e.frozen)+len(e.moved) == 0 {
		return engine.Policy{}
	}
	return engine.Policy{Except: func(ref engine.Ref) (exception engine.Exception) {
		id := idOf(ref, namespace)
		if slices.Contains(e.frozen, id) {
			exception.Withheld = duplicates.ListRules()
			exception.Instead = func(string) string {
				if id.hasFixedPods() {
					return "its duplicates are kept, since it exists with them and cannot be changed; delete it to have it made anew without"
				}
				return "its duplicates are kept, since it exists with them and not all can be merged, or another's entry reads them; mend them in the chart"
			}
		}
		if ref.APIVersion == oldGroup && slices.Contains(e.moved, id) {
			exception.MustMove = "the other revision has it in its new API group, and Helm would delete it for the difference"
		}
		return exception
	}}
}
