package upgrade

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// Plan is what makes a step safe.
type Plan struct {
	// Findings are those of the next manifest.
	Findings []engine.Finding
	// Writes come before Helm runs, in this order.
	Writes []Write
	// LateWrites wait until Helm has rendered, where it hands its stream to Repair.
	LateWrites []Write

	step   *Step
	except exceptions
	// deduped names the objects whose record or live state loses its duplicates.
	deduped []string
}

// Repair repairs the next manifest as the plan has it. Helm renders that again
// for the real run, so its random values differ from those that were planned with.
func (p *Plan) Repair(stream []byte) (*engine.Result, error) { return p.step.chart(stream, p.except) }

// DedupesLive reports whether a live object is to be deduped, which the unrepaired chart would undo.
func (p *Plan) DedupesLive() bool {
	return slices.ContainsFunc(slices.Concat(p.Writes, p.LateWrites), func(w Write) bool { edit, is := w.(*Edit); return is && edit.dedupes })
}

// Plan is a pure function of the step and the answers. While it lacks some, it
// returns the questions, and no plan.
func (s *Step) Plan(answers Answers) (*Plan, []Question, error) {
	p := &planner{Step: s, inquiry: inquiry{answers: answers}}
	plan, err := p.plan()
	if len(p.open) > 0 && (err == nil || errors.Is(err, errUnanswered)) {
		return nil, p.open, nil
	}
	return plan, nil, err
}

// planner is one call of Step.Plan.
type planner struct {
	*Step
	inquiry
	except exceptions

	// These are the two sides of the step, repaired.
	base          *Rewrite
	before, after objects
	findings      []engine.Finding
	// lives holds the objects of after that exist.
	lives map[ID]*live
}

func (p *planner) plan() (*Plan, error) {
	if err := p.repairSides(nil); err != nil {
		return nil, err
	}
	for _, old := range p.before.inOrder {
		if updated := p.after.byID[old.ID]; updated != nil && (old.apiVersion == oldGroup) != (updated.apiVersion == oldGroup) {
			p.except.moved = append(p.except.moved, old.ID)
		}
	}
	if err := p.readLives(); err != nil {
		return nil, err
	}
	dedupes, err := p.planDedupes()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Findings: p.findings, step: p.Step, except: p.except}
	// Records come first, each after its backup, so that a rerun can tell what was written.
	if err := p.planRewrites(plan); err != nil {
		return nil, err
	}
	inChart := p.duplicatesIn(p.findings)
	late := map[ID]bool{}
	add := func(edit *Edit) {
		if late[edit.ID] {
			plan.LateWrites = append(plan.LateWrites, edit)
		} else {
			plan.Writes = append(plan.Writes, edit)
		}
	}
	for _, dedupe := range dedupes {
		// Given a chart with duplicates and a deduped object, plain Helm's patch brings
		// back the shadowed value, so a run that dies should leave the object as it was.
		late[dedupe.ID] = p.To == nil && slices.Contains(inChart, dedupe.ID)
		plan.deduped = append(plan.deduped, dedupe.ID.String())
		add(dedupe.edit)
	}
	for _, o := range p.after.inOrder {
		if now := p.lives[o.ID]; now != nil && p.needsHandover(o, now) {
			if edit, err := p.planHandover(o, now); err == nil && edit != nil {
				add(edit)
			}
		}
	}
	return plan, nil
}

// readLives asks about all objects in one round.
func (p *planner) readLives() error {
	p.lives = map[ID]*live{}
	for _, o := range p.after.inOrder {
		now, err := p.live(o)
		if err != nil && !errors.Is(err, errUnanswered) {
			return err
		}
		p.lives[o.ID] = now
	}
	if len(p.open) > 0 {
		return errUnanswered
	}
	return nil
}

// repairSides leaves the duplicates of untouched objects in the stored side alone.
func (p *planner) repairSides(untouched []ID) error {
	next, err := p.chart(p.Next, p.except)
	if err != nil {
		return err
	}
	p.findings = next.Findings
	if p.after, err = p.index(exec.StreamName, next.Stream); err != nil || p.From == nil {
		return err
	}
	operation := NoOperation
	if p.Fallback != nil || p.To != nil && p.To.Number == p.From.Number {
		operation = Rollback
	}
	except := exceptions{frozen: slices.Concat(p.except.frozen, untouched), moved: p.except.moved}
	if p.base, err = p.revision(p.From, p.baseRules().Engine(p.Target), except, operation); err != nil {
		return err
	}
	p.before, err = p.index(p.From.manifestName(), []byte(p.base.Content.Manifest))
	return err
}

// planRewrites repairs the revision that Helm compares against, and any that it will apply.
func (p *planner) planRewrites(plan *Plan) error {
	if p.From == nil {
		return nil
	}
	rewrites := []*Rewrite{p.base}
	if goal := cmp.Or(p.To, p.Fallback); goal != nil {
		repaired := p.base
		if goal.Number != p.From.Number {
			var err error
			if repaired, err = p.revision(goal, p.Options.Engine(p.Target), p.except, Rollback); err != nil {
				return err
			}
			rewrites = append(rewrites, repaired)
		}
		if p.To != nil {
			plan.Findings = repaired.Findings
		}
	}
	for _, rewrite := range rewrites {
		if rewrite.Needed {
			plan.Writes = append(plan.Writes, rewrite)
		}
	}
	return nil
}
