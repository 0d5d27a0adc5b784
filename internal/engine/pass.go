package engine

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Pass is what a rule is given: the target, and a way to report. What the rule
// does to an object is undone unless it reports a fixed or lossy finding of it.
type Pass struct {
	Target *capabilities.Target

	rule string
	run  *run
	// one is the object of an Each, and opened holds those of an Across.
	one     *opened
	opened  map[*Object]*opened
	objects []*Object
}

// opened is an object whose tree a rule has been given.
type opened struct {
	before    *tree.Checkpoint
	repaired  bool
	collapsed []manifest.RepeatedKey
}

// conclude keeps or undoes what a rule did.
func (s *opened) conclude(o *Object) {
	if s.repaired {
		o.document.edited = true
		for _, repeated := range s.collapsed {
			o.document.draft.CollapseKey(repeated)
		}
	} else if s.before.Changed() {
		s.before.Restore()
	}
	o.APIVersion = o.node.Get("apiVersion").Text()
}

func (s *opened) close(o *Object) {
	s.conclude(o)
	s.before.Release()
}

func (p *Pass) stateOf(o *Object) *opened {
	if p.one != nil {
		return p.one
	}
	return p.opened[o]
}

// Attempt runs an edit of o. Where that fails, it undoes the edit, with any other that the rule has yet to report.
func (p *Pass) Attempt(o *Object, edit func() error) error {
	state := p.stateOf(o)
	if state == nil || state.repaired {
		return o.Root().Attempt(func(*tree.Node) error { return edit() })
	}
	err := edit()
	if err != nil {
		state.before.Restore()
	}
	return err
}

// Objects returns every object in order, less those that were dropped. Only
// Across, Last and Amend have them. Choose by kind and name first: Root has to parse.
func (p *Pass) Objects() []*Object { return p.objects }

// Partial reports whether objects may exist that are not in the input.
func (p *Pass) Partial() bool { return p.run.policy.Partial }

// Exempts reports whether o's skip annotation names this rule. Each never sees
// such an object; Across may read it, but cannot change it or report on it.
func (p *Pass) Exempts(o *Object) bool { return o.skips.Covers(p.rule) }

// Runs reports whether another rule is on, and may change o.
func (p *Pass) Runs(rule string, o *Object) bool {
	return slices.ContainsFunc(p.run.Rules, func(r Rule) bool { return r.Name == rule }) &&
		!o.skips.Covers(rule) && !slices.Contains(o.exception.Withheld, rule)
}

// Fixed reports an exact repair of o. at is the faulty field, or nil for the object.
func (p *Pass) Fixed(o *Object, at *tree.Node, format string, args ...any) {
	p.Report(Fixed, o, at, fmt.Sprintf(format, args...))
}

// Lossy reports the nearest repair, and what differs.
func (p *Pass) Lossy(o *Object, at *tree.Node, format string, args ...any) {
	p.Report(Lossy, o, at, fmt.Sprintf(format, args...))
}

// Unfixed reports a fault that was left, and what to do.
func (p *Pass) Unfixed(o *Object, at *tree.Node, format string, args ...any) {
	p.Report(Unfixed, o, at, fmt.Sprintf(format, args...))
}

// Report is Fixed, Lossy or Unfixed, for an outcome that is worked out.
func (p *Pass) Report(outcome Outcome, o *Object, at *tree.Node, message string) {
	p.report(outcome, o, at, message)
}

// FixedJointly is Fixed for an edit that several rules make alike. It is told once.
func (p *Pass) FixedJointly(o *Object, message string) {
	told := len(o.findings)
	if p.report(Fixed, o, nil, message) && slices.ContainsFunc(o.findings[:told], func(n note) bool { return n.Value().Message == message }) {
		o.findings = o.findings[:told]
	}
}

// Drop reports that o leaves the stream. No later rule sees it. ifLast is the
// message where it has to stay, since nothing else would.
func (p *Pass) Drop(outcome Outcome, o *Object, at *tree.Node, message, ifLast string) {
	if p.report(outcome, o, at, message) {
		o.drop(ifLast)
	}
}

// Collapse removes the earlier occurrences of a repeated key from o's text.
func (p *Pass) Collapse(o *Object, repeated manifest.RepeatedKey) {
	state := p.stateOf(o)
	state.collapsed = append(state.collapsed, repeated)
}

// report returns whether the finding stands as a repair.
func (p *Pass) report(outcome Outcome, o *Object, at *tree.Node, message string) bool {
	return p.record(o, p.note(outcome, o, at, message, ""))
}

func (p *Pass) record(o *Object, n note) bool {
	if p.Exempts(o) {
		return false
	}
	if slices.Contains(o.exception.Withheld, p.rule) {
		n.withhold(o.exception.Instead)
	}
	o.findings = p.run.add(o.findings, n)
	changed := n.Value().changed()
	if state := p.stateOf(o); state != nil && changed {
		state.repaired = true
	}
	return changed
}
