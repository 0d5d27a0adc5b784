package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// repairedRevision is a stored revision after the rules.
type repairedRevision struct {
	number int
	release.Content
	// findings are the manifest's and the hooks'.
	findings []engine.Finding
	// needed is false where Helm would do the same with the record as it is.
	needed bool
}

// storedRules are for a manifest that Helm has to look up, but will not apply. It has to go on
// saying what is live: a fix that only the record had would never be sent to the cluster.
func (b *builder) storedRules(also ...string) engine.Engine {
	options := b.Options
	options.Schemas = options.Schemas.Stored()
	return options.Only(slices.Concat(APIRules(), also, []string{duplicates.KeyName})...).Engine(b.Target)
}

// repairRevision applies some rules to a revision's manifest, and every rule to its
// hooks, of which only those of an operation are about to run.
func (b *builder) repairRevision(revision *release.Revision, e engine.Engine, except exceptions, operation action.Operation) (*repairedRevision, error) {
	policy := except.policy(b.Release.Namespace)
	policy.MayEmpty = true
	result, err := e.Repair(policy, engine.File{Name: revision.ManifestName(), Text: []byte(revision.Manifest)})
	if err != nil {
		return nil, err
	}
	r := &repairedRevision{number: revision.Number, findings: result.Findings, needed: slices.ContainsFunc(result.Findings, matters)}
	r.Manifest, r.ApplyMethod = string(result.Stream), revision.ApplyMethod
	hookRules := sync.OnceValue(func() engine.Engine { return b.Options.WithoutPatches().Engine(b.Target) }) // a stored revision has had them
	for _, hook := range revision.Hooks {
		runs := hook.RunsOn(string(operation)) && !b.NoHooks
		result, err := b.repairFile(hookRules(), hook.Path, hook.Manifest, nil)
		if err != nil && runs {
			return nil, err
		}
		if err == nil {
			r.findings = append(r.findings, result.Findings...)
			r.needed = r.needed || runs && slices.ContainsFunc(result.Findings, matters)
			hook.Manifest = string(result.Stream)
		}
		if strings.TrimSpace(hook.Manifest) != "" {
			r.Hooks = append(r.Hooks, hook)
		}
	}
	return r, nil
}

// repairBase repairs the revision that Helm compares against.
func (b *builder) repairBase(untouched []object.ID) (err error) {
	except := exceptions{frozen: map[object.ID]string{}, moved: b.recipe.except.moved}
	for _, id := range untouched {
		except.frozen[id] = "Helm has no need of a repair"
	}
	maps.Copy(except.frozen, b.recipe.except.frozen)
	lists, operation := duplicates.ListRules(), action.Read
	if b.ReadOnly { // it cannot be written, so the plan has to see it as Helm will
		lists = nil
	}
	if b.to != nil && b.to.Number == b.From.Number {
		operation = action.Rollback
	}
	if b.base, err = b.repairRevision(b.From, b.storedRules(lists...), except, operation); err != nil {
		return err
	}
	b.Stored, err = b.Parse(b.From.ManifestName(), "", b.base.Manifest)
	return err
}

// repairGoal repairs the revision that Helm applies in a rollback. stays says whether a live object will still exist by then.
func (b *builder) repairGoal(stays func(object.ID) bool) (err error) {
	if b.goal = b.base; b.to.Number != b.From.Number {
		options := b.Options.WithoutPatches()
		options.Unharmed = nil
		if b.goal, err = b.repairRevision(b.to, options.Engine(b.Target), b.recipe.except, action.Rollback); err != nil {
			return err
		}
	} else if b.Operation == action.Rollback {
		return nil // it changes nothing
	}
	edits, findings := b.TakeBack(b.goal.Manifest, stays)
	b.goal.findings = append(b.goal.findings, findings...)
	return b.editRecord(b.goal, edits)
}

func (b *builder) editRecord(r *repairedRevision, edits []change.Edit) error {
	edited, err := change.Edited(b.Parser(), engine.File{Name: "a stored manifest", Text: []byte(r.Manifest)}, edits)
	r.Manifest, r.needed = string(edited), r.needed || len(edits) > 0
	return err
}

// makeReadable repairs a revision as far as Helm needs it to look up, delete or test its objects.
func (b *builder) makeReadable() (err error) {
	e := b.storedRules()
	if b.Operation == action.Test {
		e = b.Options.Only().Engine(b.Target)
	}
	if b.base, err = b.repairRevision(b.From, e, exceptions{}, b.Operation); err != nil {
		return err
	}
	b.addHooks(b.base.Hooks...)
	b.planRecord(b.base)
	b.noteBlockers()
	if b.plan.Stream = []byte(b.base.Manifest); b.Operation == action.Read {
		b.plan.Findings, b.plan.Hooks = b.base.findings, b.base.Hooks
	}
	b.Stored, err = b.Parse(b.From.ManifestName(), "", b.base.Manifest)
	b.plan.Unserved = b.unserved(b.Stored)
	return err
}

// noteBlockers tells of stored objects in an API that is gone and that no rule could move.
func (b *builder) noteBlockers() {
	for _, f := range b.base.findings {
		if b.leavesUnserved(f) {
			b.plan.Notes = append(b.plan.Notes, fmt.Sprintf("revision %d holds %s/%s, which cannot be repaired: %s", b.base.number, f.Kind, f.Name, f.Message))
		}
	}
}

// unserved picks the objects that Helm could not look up, in a steady order.
func (b *builder) unserved(manifest object.Set) (refs []engine.Ref) {
	for _, o := range manifest.Resources {
		if o.Kind != "" && !b.Target.Serves(o.Ref.APIVersion, o.Kind) {
			refs = append(refs, o.Ref)
		}
	}
	slices.SortFunc(refs, func(a, b engine.Ref) int {
		return slices.Compare([]string{a.Kind, a.APIVersion, a.Name}, []string{b.Kind, b.APIVersion, b.Name})
	})
	return slices.Compact(refs)
}

// planRecord adds the write of a revision, if that is needed. It names what is repaired, rule by rule.
func (b *builder) planRecord(r *repairedRevision) {
	if !r.needed {
		return
	}
	op := change.Op{
		Ref: engine.Ref{Kind: "Release", Namespace: b.Release.Namespace, Name: b.Release.Name}, Verb: "repair", Past: "repaired",
		Record: &change.Record{Revision: r.number, Content: r.Content},
	}
	var parts []string
	for _, rule := range rules.Names() {
		var objects []string
		for _, f := range r.findings {
			if name := f.Kind + "/" + f.Name; f.Rule == rule && f.Repaired() && !slices.Contains(objects, name) {
				objects = append(objects, name)
			}
		}
		if len(objects) > 0 {
			op.Rule, parts = cmp.Or(op.Rule, rule), append(parts, rule+": "+strings.Join(objects, ", "))
		}
	}
	op.What = fmt.Sprintf("revision %d of release %s (%s)", r.number, b.Release.Name, strings.Join(parts, "; "))
	b.plan.Ops = append(b.plan.Ops, op)
}

// inspect runs every rule over a stored revision, as if its chart were rendered again.
func (b *builder) inspect() error {
	e := b.Options.WithoutPatches().Engine(b.Target)
	result, err := e.Repair(engine.Policy{MayEmpty: true}, engine.File{Name: b.From.ManifestName(), Text: []byte(b.From.Manifest)})
	if err != nil {
		return err
	}
	b.plan.Add(result)
	b.plan.Unserved = b.unserved(b.ParseText(b.From.Manifest))
	if nameless := checks.Nameless(b.ParseText(b.From.Manifest).Resources); len(nameless) > 0 && !b.From.ServerSide() {
		b.plan.Tell(nameless...)
		b.plan.Unpatchable = true
	}
	for _, o := range b.ParseText(b.From.Manifest).Resources {
		if span, _ := lifecycle.Exists(o.Ref.APIVersion, o.Kind); span.Last > 0 && span.Last < cmp.Or(b.plan.LastMinor, lifecycle.Newest) {
			b.plan.LastMinor = span.Last
		}
	}
	// An upgrade reads no stored hook, but the same chart renders it again, and an uninstall runs it.
	for _, hook := range b.From.Hooks {
		if result, err = b.repairFile(e, hook.Path, hook.Manifest, nil); err != nil {
			return err
		}
		b.plan.Add(result)
	}
	return nil
}
