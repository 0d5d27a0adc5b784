package plan

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// repairHooks repairs those that no post-renderer is given, as far as they are in reach.
func (b *builder) repairHooks() error {
	// Hooks that do not run now are stored, and a stored one gets no patch.
	if b.NoHooks && len(b.Options.Patches)+len(b.Options.Images) == 0 {
		return nil
	}
	e := b.Options.Engine(b.Target)
	for _, hook := range b.Chart.Hooks {
		result, err := b.repairFile(e, hook.Path, hook.Manifest, nil)
		if err != nil {
			b.warn(fmt.Sprintf("not repaired: %v", err))
			continue
		}
		// One that a patch makes an ordinary object would be patched again by the post-renderer.
		isInReach := !slices.Contains(b.Chart.FixedHooks, hook.Manifest) && len(b.ParseText(string(result.Stream)).Resources) == 0
		if hasToReachHelm(result) && isInReach {
			b.plan.Repairs.Hooks = append(b.plan.Repairs.Hooks, action.FileRepair{Path: hook.Path, Old: hook.Manifest, New: string(result.Stream)})
		} else if result, err = b.repairFile(e, hook.Path, hook.Manifest, outOfReach); err != nil {
			return err
		}
		for i, f := range result.Findings {
			// A hook of a later operation is repaired in the stored revision when its time comes.
			result.Findings[i].Stops = b.leavesUnserved(f) && b.startsHook(hook.Events)
		}
		b.plan.Add(result)
		b.recipe.matched = append(b.recipe.matched, result.Matched()...)
		b.addHooks(release.Hook{Path: hook.Path, Manifest: string(result.Stream)})
	}
	return nil
}

// outOfReach is the exception for a hook that cannot be edited. Helm collapses its repeated keys by itself.
func outOfReach(engine.Ref) engine.Exception {
	return engine.Exception{
		Withheld: slices.DeleteFunc(rules.Names(), func(rule string) bool { return rule == duplicates.KeyName }),
		Instead: func(repair string) string {
			return "not repaired, since this hook is out of reach under Helm 3, where it has to render the same every time; " +
				"switch it off in the values, pass --no-hooks, or use Helm 4: " + repair
		},
	}
}

func (b *builder) startsHook(events []string) bool {
	return !b.NoHooks && release.Hook{Events: events}.RunsOn(string(b.Operation))
}

// addHooks keeps those of some hooks that the run starts.
func (b *builder) addHooks(hooks ...release.Hook) {
	for _, hook := range hooks {
		set, _ := b.Parse(hook.Path, hook.Path, hook.Manifest) // one that cannot be read has been told of
		b.addHookObjects(set)
	}
}

func (b *builder) addHookObjects(set object.Set) {
	for _, o := range set.Hooks {
		if b.startsHook(o.Events) {
			b.Hooks = append(b.Hooks, o)
		}
	}
}

// hookChanges follows a hook's delete policies.
func (b *builder) hookChanges(hook *object.Object) (changes []*change.Change) {
	c := b.changeOf(change.Create, change.Hook, hook)
	c.After = hook.Root
	switch {
	case c.Before == nil && c.Unread == "":
		return []*change.Change{c}
	case hook.DeletedAsHook(object.BeforeHookCreation):
		c.Action = change.Replace
	case b.ServerSideApply:
		c.Action = change.Update
	default: // Helm fails to create it, and deletes nothing
		return nil
	}
	if hook.DeletedAsHook(object.HookSucceeded) {
		c.Action, c.After = change.Delete, nil
	} else if hook.DeletedAsHook(object.HookFailed) {
		changes = append(changes, undone(c, object.HookFailed))
	}
	return append([]*change.Change{c}, changes...)
}

// fallbackHookChanges returns what else is deleted by the stored hooks that --atomic starts as it rolls back.
func (b *builder) fallbackHookChanges(planned []*change.Change) (changes []*change.Change) {
	if b.Operation != action.Upgrade || b.to == nil || b.NoHooks {
		return nil
	}
	for _, stored := range b.to.Hooks {
		if !stored.RunsOn(string(action.Rollback)) {
			continue
		}
		for _, hook := range b.ParseText(stored.Manifest).Hooks {
			if slices.ContainsFunc(planned, func(c *change.Change) bool { return c.ID == hook.ID && c.Deletes() }) {
				continue
			}
			own := b.hookChanges(hook)
			if i := slices.IndexFunc(own, (*change.Change).Deletes); i >= 0 {
				own[i].OnFailure, changes = change.Atomic, append(changes, own[i])
			}
		}
	}
	return changes
}
