package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/shaped"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

// oldGroup is the only API whose objects also go by another group's name.
const oldGroup = "extensions/v1beta1"

// exceptions are objects that both sides of a step must have repaired otherwise than the rules alone would.
type exceptions struct {
	// frozen exist with duplicates, and keep them. Each has its reason.
	frozen map[object.ID]string
	// moved leave oldGroup though it is served, because the other side has. Helm
	// would take the two names for two objects, and delete the old one, which is both.
	moved []object.ID
}

func (e exceptions) policy(namespace string) engine.Policy {
	if len(e.frozen)+len(e.moved) == 0 {
		return engine.Policy{}
	}
	return engine.Policy{Except: func(ref engine.Ref) (exception engine.Exception) {
		id := object.IDOf(ref, namespace)
		if reason, isFrozen := e.frozen[id]; isFrozen {
			exception.Withheld, exception.Instead = duplicates.ListRules(), func(string) string { return "its duplicates are kept, since " + reason }
		}
		if ref.APIVersion == oldGroup && slices.Contains(e.moved, id) {
			exception.MustMove = "the other revision has it in its new API group, and Helm would delete it for the difference"
		}
		return exception
	}}
}

// recipe is how a plan turns the rendered chart into the manifest. Helm renders
// the chart again for the real run, so nothing here depends on a random value.
type recipe struct {
	engine engine.Engine
	parser object.Parser
	// rendered is the stream that was planned with, and revealed what gated-object adds to it.
	rendered, revealed string
	// matched names the user's patches that found an object outside the stream.
	matched []string
	except  exceptions
	edits   []change.Edit
	// withheld says that no repair can reach the stream.
	withheld bool
	// staying are the stored objects that the plan does not have Helm delete.
	staying []object.ID
	record  shaped.Record
}

func (r recipe) withRevealed(stream string) string {
	if r.revealed == "" {
		return stream
	}
	return strings.TrimSuffix(stream, "\n") + "\n" + r.revealed
}

// runRules makes all repairs but the edits.
func (r recipe) runRules(stream string) (*engine.Result, error) {
	policy, file := r.except.policy(r.parser.Namespace), engine.File{Name: action.StreamName, Text: []byte(r.withRevealed(stream))}
	if policy.Matched = r.matched; r.withheld {
		file.ReadOnly = func(repair string) string { return noPostRenderer + ", so this is left out: " + repair }
	}
	return r.engine.Repair(policy, file)
}

const noPostRenderer = "this Helm cannot hand the chart to a post-renderer"

// Repair makes the plan's repairs in the stream of the real run.
func (p *Plan) Repair(stream []byte) (*engine.Result, error) {
	r := p.recipe
	if string(stream) == r.rendered {
		return &engine.Result{Stream: p.Stream}, nil
	}
	result, err := r.runRules(string(stream))
	if err != nil {
		return nil, err
	}
	StopAtDamage(result)
	file := engine.File{Name: action.StreamName, Text: result.Stream}
	next, err := r.parser.Parse(file)
	if err != nil {
		return nil, err
	}
	for _, id := range r.staying {
		if next.Get(id) == nil {
			return nil, fmt.Errorf("the chart no longer renders %s, as it did a moment ago, and Helm would delete it; run the command again", id)
		}
	}
	edited, err := change.Edited(r.parser, file, r.edits)
	result.Stream = r.record.Stamp(edited, r.parser.Limits)
	return result, err
}

// repairSides repairs the manifest that Helm applies, and the one that it compares against.
func (b *builder) repairSides() error {
	if err := b.repairBoth(nil); err != nil {
		return err
	}
	for _, old := range b.Stored.Resources {
		if updated := b.Next.Get(old.ID); updated != nil && (old.Ref.APIVersion == oldGroup) != (updated.Ref.APIVersion == oldGroup) {
			b.recipe.except.moved = append(b.recipe.except.moved, old.ID)
		}
	}
	if len(b.recipe.except.moved) > 0 {
		return b.repairBoth(nil)
	}
	return nil
}

// repairBoth leaves the duplicates of some objects in the stored side alone.
func (b *builder) repairBoth(untouched []object.ID) (err error) {
	if b.From != nil {
		if err := b.repairBase(untouched); err != nil {
			return err
		}
	}
	if b.Operation == action.Rollback {
		if err := b.repairGoal(func(object.ID) bool { return true }); err != nil {
			return err
		}
		b.next = &engine.Result{Stream: []byte(b.goal.Manifest), Findings: b.goal.findings}
	} else {
		b.recipe.engine = b.Options.Engine(b.Target)
		if b.next, err = b.recipe.runRules(b.Chart.Stream); err != nil {
			return err
		}
	}
	b.Next, err = b.Parse(action.StreamName, "", string(b.next.Stream))
	b.restoreEndings()
	return err
}

// matters reports whether a repair changes what Helm applies. Of a repeated key,
// Helm keeps the last by itself, and it encodes nothing anew without a post-renderer.
func matters(f engine.Finding) bool {
	return f.Repaired() && f.Rule != duplicates.KeyName && !isReencoding(f)
}

// hasToReachHelm reports whether a result changes what Helm applies.
func hasToReachHelm(result *engine.Result) bool {
	return len(result.Patches) > 0 || slices.ContainsFunc(result.Findings, matters)
}

// leavesUnserved reports whether a finding leaves an object in an API that the target lacks.
func (b *builder) leavesUnserved(f engine.Finding) bool {
	return !f.Repaired() && slices.Contains(APIRules(), f.Rule) && !b.Target.Serves(f.APIVersion, f.Kind)
}

// APIRules are those that move an object to a served API, or drop it.
func APIRules() []string { return []string{apis.RemovedKindName, apis.VersionName, custom.VersionName} }

// repairFile repairs a hook or a file of crds/. Unlike a whole manifest, that may come
// out empty: a hook that is a PodSecurityPolicy does. except may be nil.
func (b *builder) repairFile(e engine.Engine, path, text string, except func(engine.Ref) engine.Exception) (*engine.Result, error) {
	return e.Repair(engine.Policy{MayEmpty: true, Partial: true, Except: except}, engine.File{Name: path, Text: []byte(text), Source: path})
}

// conclude gives the plan its manifest, and says what Helm needs for that.
func (b *builder) conclude() (err error) {
	p, chart := b.plan, b.Chart
	if p.Stream, err = change.Edited(b.Parser(), engine.File{Name: action.StreamName, Text: b.next.Stream}, b.recipe.edits); err != nil {
		return err
	}
	unstamped := len(p.Stream)
	if b.Operation != action.Rollback && !chart.NoPostRenderer {
		b.recipe.record = shaped.Of(&engine.Result{Findings: slices.Concat(b.next.Findings, p.Findings), Patches: slices.Concat(b.next.Patches, p.Patches)})
		p.Stream = b.recipe.record.Stamp(p.Stream, b.Options.Limits)
	}
	isLate := func(op change.Op) bool { return op.Phase == change.AfterRender }
	p.Repairs.Stream = b.Operation != action.Rollback && !chart.NoPostRenderer && (!chart.Reencodes || chart.PostRendered ||
		hasToReachHelm(b.next) || len(p.Stream) > unstamped || chart.Revealed != "" || len(b.recipe.edits) > 0 || slices.ContainsFunc(p.Ops, isLate))
	if chart.Reencodes && b.Options.Runs(fields.ReencodingName) {
		suspects := slices.DeleteFunc(b.Written.All(), func(o *object.Object) bool { return !p.Repairs.Stream && b.headerOfLastBlock(o) != "" })
		p.MayBeDamaged = MayBeDamaged(chart.Stream, suspects, b.next)
		p.Repairs.Original = p.Repairs.Stream || p.MayBeDamaged
	}

	found := engine.Result{Findings: slices.Clone(b.next.Findings), Advice: b.next.Advice, Patches: b.next.Patches, Warnings: b.next.Warnings}
	if p.Repairs.Stream {
		StopAtDamage(&found)
	} else {
		found.Findings = slices.DeleteFunc(found.Findings, isReencoding)
	}
	for i, f := range found.Findings {
		id := object.IDOf(f.Ref, b.Release.Namespace)
		isSent := b.Next.Get(id) != nil || slices.ContainsFunc(b.Hooks, func(hook *object.Object) bool { return hook.ID == id })
		// Going on without one of the user's patches would deploy what they have ruled out.
		found.Findings[i].Stops = f.Stops || !b.NoHelm && !b.Indirect && isSent && (b.leavesUnserved(f) || chart.NoPostRenderer && f.Entry != "")
	}
	found.Add(&p.Result)
	b.BlameOutdatedCRDs(&found)
	checks.JoinUndeclaredFields(&found)
	found.Stream = p.Stream
	p.Result = found

	for _, o := range b.Stored.Resources {
		if b.Next.Get(o.ID) != nil {
			b.recipe.staying = append(b.recipe.staying, o.ID)
		}
	}
	p.recipe = b.recipe
	for _, o := range b.Next.All() {
		if o.Is("Secret") {
			p.secrets = append(p.secrets, o.Root)
		}
	}
	isUnknown := func(o *object.Object) bool { return !b.Target.Serves(o.Ref.APIVersion, o.Kind) }
	// No dry run of Helm's knows the CRDs that are still to be written.
	p.NeedsValidation = b.Operation != action.Rollback && len(b.CRDs.Changes) == 0 && (b.Operation == action.Upgrade || len(chart.CRDs) == 0) &&
		(chart.Refused || len(p.Ops) > 0 || slices.ContainsFunc(b.Next.Resources, isUnknown))
	return nil
}
