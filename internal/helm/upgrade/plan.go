package upgrade

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

// Plan is what makes a step safe.
type Plan struct {
	// Repairs is what the rules make of the next manifest.
	Repairs engine.Result
	// Live holds the findings that come of the cluster's state, and as warnings the
	// refusals that may not hold in the real run.
	Live engine.Result
	// Refused counts the objects on which Helm would surely fail. Unless it is 0, there are no writes.
	Refused int
	// Writes come before Helm runs, in this order.
	Writes []Write
	// LateWrites wait until Helm has rendered, where it hands its stream to Repair.
	LateWrites []Write

	repairer Repairer
	except   exceptions
	verdicts []verdict
	// deduped names the live objects that lose their duplicates.
	deduped []string
}

// Repair repairs the next manifest as the plan has it. Helm renders that again
// for the real run, so its random values differ from those that were planned with.
func (p *Plan) Repair(stream []byte) (*engine.Result, error) {
	result, err := p.repairer.chart(stream, p.except)
	if err == nil {
		result.Stream, err = p.repairer.edited(result.Stream, p.verdicts)
	}
	return result, err
}

// NeedsStream reports whether Helm has to hand its stream to Repair.
func (p *Plan) NeedsStream() bool {
	return len(p.LateWrites) > 0 || Changes(&p.Repairs) || len(p.repairer.Revealed) > 0 || hasEdits(p.verdicts)
}

func hasEdits(verdicts []verdict) bool {
	return slices.ContainsFunc(verdicts, func(v verdict) bool { return v.edit != nil })
}

// DedupesLive reports whether a live object is to be deduped, which the unrepaired chart would undo.
func (p *Plan) DedupesLive() bool { return len(p.deduped) > 0 }

func (s *Step) planner(snapshot *Snapshot) *planner {
	return &planner{Step: s, inquiry: inquiry{Snapshot: snapshot}, rulesOn: map[string]bool{}}
}

// planner works a step out, in rounds. It keeps what no later answer can change.
type planner struct {
	*Step
	inquiry
	rulesOn map[string]bool
	except  exceptions

	// These are the two sides of the step, repaired.
	base          *Rewrite
	next          *engine.Result
	before, after objects
	// written is the next manifest before any rule, once it is needed.
	written *objects
	// applied holds the objects of each of Applied.
	applied []objects
	// hooks are those that the step runs.
	hooks []*object

	// lives holds the objects of after that exist.
	lives   map[ID]*live
	dedupes []*dedupe
	// unmerged names, for an object, the duplicates that a patch may delete.
	unmerged  map[ID][]string
	changes   *changes
	warnings  []string
	adoptions []verdict
	// takenBack tells what completeTarget has done.
	takenBack []verdict
}

// round goes by the step and the answers alone. While it lacks some, it
// returns the questions, and no plan.
func (p *planner) round() (*Plan, []Question, error) {
	p.open = nil
	plan, err := p.plan()
	if len(p.open) > 0 && (err == nil || errors.Is(err, errUnanswered)) {
		return nil, p.open, nil
	}
	return plan, nil, err
}

func (p *planner) plan() (*Plan, error) {
	if err := p.compare(); err != nil {
		return nil, err
	}
	judgements, err := p.examineAll()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Repairs: *p.next, repairer: p.Repairer, except: p.except, verdicts: slices.Clone(p.adoptions)}
	plan.Live.Warnings = slices.Clone(p.warnings)
	if err := p.checkPodSecurity(plan); err != nil {
		return nil, err
	}
	keeps, err := p.keepLeavingCRDs(plan)
	if err != nil {
		return nil, err
	}
	for _, j := range judgements {
		plan.verdicts = append(plan.verdicts, j.verdicts...)
		if slices.ContainsFunc(j.verdicts, func(v verdict) bool { return v.stops }) {
			plan.Refused++
		}
		if j.doubt != "" {
			plan.Live.Warnings = append(plan.Live.Warnings, j.doubt)
		}
	}
	for _, v := range plan.verdicts {
		if v.stops && p.To != nil && strings.Contains(v.message, "chart's values") {
			v.message += "; a rollback takes no values, so to change them, upgrade to the old chart instead"
		}
		plan.Live.Findings = append(plan.Live.Findings, v.finding())
	}
	if plan.Refused > 0 {
		return plan, nil
	}
	plan.Writes = slices.Concat(p.CRDs.Writes, keeps)
	// Records come next, each after its backup, so that a rerun can tell what was written.
	if err := p.planRewrites(plan); err != nil {
		return nil, err
	}
	p.planLiveWrites(plan, judgements)
	return plan, nil
}

// compare repairs both sides, reads the live objects, and finds what differs.
func (p *planner) compare() (err error) {
	if p.next == nil {
		if err := p.completeTarget(); err != nil {
			return err
		}
		if err := p.repairSides(nil); err != nil {
			return err
		}
		for _, old := range p.before.inOrder {
			if updated := p.after.byID[old.ID]; updated != nil && (old.apiVersion == oldGroup) != (updated.apiVersion == oldGroup) {
				p.except.moved = append(p.except.moved, old.ID)
			}
		}
	}
	if p.changes != nil {
		return nil
	}
	if err := p.readLives(); err != nil {
		return err
	}
	if p.dedupes, err = p.planDedupes(); err != nil {
		return err
	}
	p.hooks, p.adoptions = p.findHooks(), p.adoptCRDs()
	p.changes = p.findChanges()
	return nil
}

// completeTarget gives a rollback the fields that its revision had left to managers who no longer hold them.
func (p *planner) completeTarget() error {
	if p.To == nil || p.To.Number == p.From.Number {
		return nil
	}
	manifest, verdicts, err := p.takeBack(p.To.Number, p.To.Manifest, func(ID) bool { return true })
	if err != nil {
		return err
	}
	p.Step = new(*p.Step)
	p.To = new(*p.To)
	p.To.Manifest, p.Next, p.takenBack = manifest, []byte(manifest), verdicts
	return nil
}

// readLives asks about all objects in one round. One that may not be read counts as absent here.
func (p *planner) readLives() error {
	p.lives = map[ID]*live{}
	for _, o := range p.after.inOrder {
		if p.answers[o.question()].Refusal != nil {
			continue
		}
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
func (p *planner) repairSides(untouched []ID) (err error) {
	if p.next, err = p.chart(p.Next, p.except); err != nil {
		return err
	}
	if p.after, err = p.index(exec.StreamName, p.next.Stream); err != nil || p.From == nil {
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

func (p *planner) unrepaired() objects {
	if p.written == nil {
		written, _ := p.index(exec.StreamName, p.Next) // the rules have read it
		p.written = &written
	}
	return *p.written
}

// planRewrites repairs the revision that Helm compares against, and any that it will apply.
func (p *planner) planRewrites(plan *Plan) error {
	if p.From == nil {
		return nil
	}
	rewrites := []*Rewrite{new(*p.base)}
	goal := cmp.Or(p.To, p.Fallback)
	if goal != nil && goal.Number != p.From.Number {
		repaired, err := p.revision(goal, p.Options.WithoutPatches().Engine(p.Target), p.except, Rollback)
		if err != nil {
			return err
		}
		rewrites = append(rewrites, repaired)
	}
	repaired, takenBack := rewrites[len(rewrites)-1], p.takenBack
	if p.To == nil && goal != nil {
		var err error
		stays := func(id ID) bool { return p.after.byID[id] != nil }
		if repaired.Content.Manifest, takenBack, err = p.takeBack(goal.Number, repaired.Content.Manifest, stays); err != nil {
			return err
		}
	}
	for _, v := range takenBack {
		repaired.Findings, repaired.Needed = append(slices.Clip(repaired.Findings), v.finding()), repaired.Needed || v.edit != nil
	}
	if p.To != nil {
		plan.Repairs = engine.Result{Findings: repaired.Findings}
		edited, err := p.edited([]byte(repaired.Content.Manifest), plan.verdicts)
		if err != nil {
			return err
		}
		repaired.Content.Manifest, repaired.Needed = string(edited), repaired.Needed || hasEdits(plan.verdicts)
		repaired.Findings = slices.Concat(repaired.Findings, plan.Live.Findings)
	}
	for _, rewrite := range rewrites {
		if rewrite.Needed {
			plan.Writes = append(plan.Writes, rewrite)
		}
	}
	return nil
}

func (p *planner) planLiveWrites(plan *Plan, judgements []judgement) {
	late, replaced, setByHand := map[ID]bool{}, map[ID]bool{}, map[ID][]fieldpath.Path{}
	add := func(id ID, write Write) {
		if late[id] && p.To == nil {
			plan.LateWrites = append(plan.LateWrites, write)
		} else {
			plan.Writes = append(plan.Writes, write)
		}
	}
	for i, j := range judgements {
		if len(j.setByHand) > 0 {
			setByHand[p.after.inOrder[i].ID] = j.setByHand
		}
		if j.replacement != nil {
			replaced[j.replacement.ID] = true
		}
	}
	inChart := p.duplicatesIn(p.next.Findings)
	for _, dedupe := range p.dedupes {
		if !replaced[dedupe.ID] {
			// Given a chart with duplicates and a deduped object, plain Helm's patch brings
			// back the shadowed value, so a run that dies should leave the object as it was.
			late[dedupe.ID] = slices.Contains(inChart, dedupe.ID)
			plan.deduped = append(plan.deduped, dedupe.String())
			add(dedupe.ID, dedupe.edit)
		}
	}
	for _, o := range p.after.inOrder {
		if now := p.lives[o.ID]; now != nil && !replaced[o.ID] && p.needsHandover(o, now) {
			if edit, err := p.planHandover(o, now, setByHand[o.ID]); err == nil && edit != nil {
				add(o.ID, edit)
			}
		}
	}
	for _, j := range judgements {
		for _, edit := range j.edits {
			add(edit.ID, edit)
		}
	}
	// Last, and only after the render: a template may look the object up, to keep a password.
	for _, j := range judgements {
		if r := j.replacement; r != nil {
			late[r.ID] = true
			add(r.ID, r)
		}
	}
}
