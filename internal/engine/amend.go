package engine

import (
	"fmt"
	"slices"
)

// Entry is how an Amend step tells of one of the user's own changes.
type Entry struct {
	pass *Pass
	name string
}

// Entry returns the change of that name, which is the same in every run.
func (p *Pass) Entry(name string) Entry { return Entry{p, name} }

// Part returns one of several changes that the entry holds, each with an object of its own to find.
func (e Entry) Part(index int) Entry { return Entry{e.pass, fmt.Sprintf("%s[%d]", e.name, index)} }

// Applied keeps the edits of o so far.
func (e Entry) Applied(o *Object, message string) { e.tell(Patched, o, message) }

// Failed reports, as unfixed, that the entry cannot apply to o. The step has to
// leave o as it was.
func (e Entry) Failed(o *Object, message string) { e.tell(Unfixed, o, message) }

// Deleted takes o out of the stream. ifLast is as for Drop.
func (e Entry) Deleted(o *Object, message, ifLast string) {
	if e.tell(Patched, o, message) {
		o.drop(ifLast)
	}
}

// Unmatched reports, as unfixed, that the entry found no such object as sought.
// It is silent where that may be, or was, in another part of the deployment.
func (e Entry) Unmatched(sought Ref, message string) {
	if r := e.pass.run; !r.policy.Partial && !slices.Contains(r.policy.Matched, e.name) {
		r.ofNoObject.Tell(Finding{Rule: e.pass.rule, Outcome: Unfixed, Message: message, Ref: sought, Entry: e.name})
	}
}

func (e Entry) tell(outcome Outcome, o *Object, message string) bool {
	return e.pass.record(o, e.pass.note(outcome, o, nil, message, e.name))
}

// Warn tells of something that is about no object. Each and Advise may not call it.
func (p *Pass) Warn(warning string) {
	p.run.ofNoObject.Warnings = append(p.run.ofNoObject.Warnings, warning)
}

// amend runs the Amend steps, and then checks their result like any other input.
func (r *run) amend() error {
	var changed []*Object
	for i := range r.Rules {
		if rule := &r.Rules[i]; rule.Amend != nil {
			changed = append(changed, r.passAcross(rule, r.kept(), rule.Amend)...)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	r.again = true
	r.forgetUnfixed(changed)
	for _, o := range changed {
		o.reread()
		o.document.runEach(o, true)
		o.document.pick(o)
	}
	return r.repairAcross()
}

// forgetUnfixed drops the faults that the rules will find again, unless the user's
// change has mended them. What a rule left in the course of a repair it would not tell twice.
func (r *run) forgetUnfixed(changed []*Object) {
	objects := r.kept()
	toldOnce := map[string]bool{}
	for _, rule := range r.Rules {
		toldOnce[rule.Name] = rule.OfInput
	}
	for _, d := range r.documents {
		for _, o := range d.objects {
			for _, n := range o.findings[o.ownFindings:] {
				f := n.Value()
				toldOnce[f.Rule] = toldOnce[f.Rule] || f.Repaired()
			}
		}
	}
	for _, o := range changed {
		o.ownFindings, o.advice = 0, nil
	}
	for _, o := range objects {
		repaired := map[string]bool{}
		for _, n := range o.findings {
			f := n.Value()
			repaired[f.Rule] = repaired[f.Rule] || f.Repaired()
		}
		kept := slices.DeleteFunc(o.findings[o.ownFindings:], func(n note) bool {
			f := n.Value()
			return f.Outcome == Unfixed && f.Entry == "" && !repaired[f.Rule] && !toldOnce[f.Rule]
		})
		o.findings = o.findings[:o.ownFindings+len(kept)]
	}
}

// reread takes an object's names from its tree, where the user may have changed them.
func (o *Object) reread() {
	for i := range o.findings {
		o.findings[i].keepName(o)
	}
	if kind := o.node.Get("kind").Text(); kind != o.Kind {
		o.Kind, o.givenAPIVersion = kind, o.APIVersion
	}
	o.readMetadata()
}

// add appends n. When the rules run again, it leaves out what they have told already.
func (r *run) add(told []note, n note) []note {
	same := func(other note) bool {
		f, g := n.Value(), other.Value()
		return f.Rule == g.Rule && f.Message == g.Message && n.line == other.line
	}
	if r.again && slices.ContainsFunc(told, same) {
		return told
	}
	return append(told, n)
}
