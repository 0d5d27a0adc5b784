package upgrade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// findHooks returns the hooks that the step runs, repaired. Helm 4 has them in the stream.
func (p *planner) findHooks() []*object {
	hooks, stored := p.after.hooks, p.Hooks
	if p.To != nil {
		stored = p.To.Hooks
	}
	for _, hook := range stored {
		if result, err := p.File(hook.Path, []byte(hook.Manifest), nil); err == nil { // else it has been told of
			indexed, _ := p.index(hook.Path, result.Stream)
			for _, o := range indexed.hooks {
				o.source, hooks = hook.Path, append(hooks, o)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(hooks), func(o *object) bool {
		return p.NoHooks || !release.Hook{Events: o.events}.RunsOn(string(p.Operation))
	})
}

// examineHook counts only what is wrong with a hook itself: what the cluster holds
// will have changed by the time that it runs.
func (x *examination) examineHook() error {
	if x.o.is("Namespace", "PersistentVolumeClaim") && x.runs(liverules.DestructiveHookName, x.o) {
		answer, err := x.ask(x.o.question())
		if err != nil {
			return err
		}
		policy := x.o.root.Get("metadata", "annotations", "helm.sh/hook-delete-policy").Text()
		if answer.Body != nil && (strings.TrimSpace(policy) == "" || strings.Contains(policy, "before-hook-creation")) {
			x.tell(liverules.DestructiveHookName, engine.Unfixed, "it exists, and Helm deletes a hook's object before it runs the hook, so all that is in it would be lost; "+
				"switch the hook off in the chart's values, or pass --no-hooks", nil)
		}
	}
	if x.Offline {
		return nil
	}
	q := x.o.dryRun(create, x.asSent(x.o).JSON())
	q.Strict = x.Method == Apply
	refusal, err := x.refusalOf(q)
	if err == nil && refusal != nil && refusal.Reason != metav1.StatusReasonAlreadyExists && isMalformed(refusal) && !x.changes.definesKind(x.o) {
		x.stop(liverules.ServerRefusalName, x.withWayOut(refusal)...)
	}
	return err
}
