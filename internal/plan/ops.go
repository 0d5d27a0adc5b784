package plan

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
)

// checkObjects has the checks decide on each object, and takes what this mode can carry out.
func (b *builder) checkObjects() error {
	if b.Operation == action.Rollback {
		b.addHooks(b.goal.Hooks...)
	}
	if b.addHookObjects(b.Next); b.Indirect {
		return nil
	}
	b.decisions = slices.Concat(b.KeepLeavingCRDs(), b.CheckObjects())
	for i := range b.decisions {
		d := &b.decisions[i]
		b.limitToSight(d)
		if b.plan.Tell(d.Findings...); d.Inconclusive != "" {
			b.warn(d.Inconclusive)
		}
		if b.recipe.edits = append(b.recipe.edits, d.Edits...); len(d.Ceded) > 0 {
			b.plan.Ceded = append(b.plan.Ceded, change.Ceded{Ref: d.Located(), Paths: d.Ceded})
		}
	}
	return nil
}

// limitToSight turns a repair that this mode cannot make into a stop.
func (b *builder) limitToSight(d *checks.Decision) {
	if b.ReadOnly {
		d.Ops = slices.DeleteFunc(d.Ops, func(op change.Op) bool { return op.Optional })
	}
	var obstacle string
	switch {
	case b.NoHelm && len(d.Ops)+len(d.Ceded)+len(d.Edits) > 0:
		obstacle = "Helm would fail on it; upgrade with `chartshim helm`, which reports: "
	case b.ReadOnly && (len(d.Ops)+len(d.Ceded) > 0 || d.Is(object.CRD) && slices.ContainsFunc(b.CRDs.Ops, func(op change.Op) bool { return op.Name == d.Name })):
		obstacle = "its repair needs a write that a post-renderer does not make; " + b.WithWrapper() + ", which reports: "
	case b.Chart.NoPostRenderer && (len(d.Edits) > 0 || d.Replaces()):
		obstacle = noPostRenderer + ", and would fail without this repair; use another release of Helm: "
	}
	if obstacle != "" {
		for _, op := range d.Ops {
			if !slices.ContainsFunc(d.Findings, engine.Finding.Repaired) {
				d.Findings = append(d.Findings, d.Finding(op.Rule, engine.Fixed, op.Past+" "+op.What))
			}
		}
		for i, f := range d.Findings {
			if f.Repaired() {
				d.Findings[i].Outcome, d.Findings[i].Message, d.Findings[i].Stops = engine.Unfixed, obstacle+f.Message, true
			}
		}
		d.Ops, d.Edits, d.Ceded = nil, nil, nil
	}
	for i := range d.Findings { // it is not known what is done with a pipe's stream
		d.Findings[i].Stops = d.Findings[i].Stops && !b.NoHelm
	}
}

// planOps puts chartshim's own writes in their order. Records come before live objects,
// each after its backup, so that a rerun can tell what was written.
func (b *builder) planOps() error {
	b.plan.Ops = slices.Clone(b.CRDs.Ops)
	if err := b.planRecords(); err != nil {
		return err
	}
	if b.ReadOnly {
		for _, op := range b.plan.Ops {
			if op.Record != nil && op.Record.Revision == b.From.Number && !b.NoHelm {
				b.plan.Tell(engine.Finding{Rule: op.Rule, Outcome: engine.Unfixed, Ref: op.Ref, Stops: true, Message: "Helm needs a repair of " + op.What + "; " + b.WithWrapper()})
			}
		}
		b.plan.Ops = nil
		return nil
	}

	var replacements []change.Op
	var merged []string
	for _, d := range b.decisions {
		if d.Replaces() {
			replacements = append(replacements, d.Ops...)
			continue
		}
		dedupe, isDeduped := b.dedupes[d.ID]
		if isDeduped = isDeduped && d.Events == nil; isDeduped {
			b.plan.Ops, merged = append(b.plan.Ops, dedupe), append(merged, d.String())
		}
		for _, op := range d.Ops {
			op.Phase = max(op.Phase, dedupe.Phase) // it was planned for the deduped object
			b.plan.Ops = append(b.plan.Ops, op)
		}
	}
	b.plan.Ops = append(b.plan.Ops, replacements...)
	// A CRD is protected before it becomes the release's, so that a run which dies between the two leaves it safe.
	isProtection := func(op change.Op) bool {
		return op.Kind == object.CRD && op.Request != nil && op.Request.Manager == object.OwnManager
	}
	protections := slices.DeleteFunc(slices.Clone(b.plan.Ops), func(op change.Op) bool { return !isProtection(op) })
	b.plan.Ops = slices.Concat(protections, slices.DeleteFunc(b.plan.Ops, isProtection))
	for i, op := range b.plan.Ops {
		if op.Phase == change.AfterRender && b.Operation == action.Rollback { // which renders nothing
			b.plan.Ops[i].Phase = change.BeforeHelm
		}
	}
	if len(merged) > 0 {
		b.plan.Cautions = []string{
			"merging the duplicates of " + strings.Join(merged, ", ") + "; if this run stops, run it again",
			"from now on, use chartshim for any upgrade or rollback that still has those duplicates: plain Helm can make the first of two values the effective one, not the last",
		}
	}
	return nil
}

// planRecords repairs the revision that Helm compares against, and any that it will apply.
func (b *builder) planRecords() error {
	if b.From == nil {
		return nil
	}
	b.noteBlockers()
	if b.Operation == action.Rollback {
		b.goal.findings = slices.Concat(b.goal.findings, b.plan.Findings)
		if err := b.editRecord(b.goal, b.recipe.edits); err != nil {
			return err
		}
	} else if b.to != nil && !b.ReadOnly {
		if err := b.repairGoal(func(id object.ID) bool { return b.Next.Get(id) != nil }); err != nil {
			return err
		}
	}
	if b.planRecord(b.base); b.goal != nil && b.goal != b.base {
		b.planRecord(b.goal)
	}
	return nil
}
