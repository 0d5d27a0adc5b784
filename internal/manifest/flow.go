package manifest

import (
	"bytes"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// inline writes a scalar, an alias or a collection in flow style, starting from
// origin's value, if there is an origin. The later lines of that move by shift.
func (w *writer) inline(want *tree.Node, origin *entry, inFlow bool, shift int) {
	var written *yaml.Node
	if origin != nil {
		written = origin.value
	}
	fits := written != nil && !isBlock(written) && !isBlockScalar(written) && !isOmitted(written) && !w.isBarePair(written) &&
		(origin.flow == inFlow || written.Kind != yaml.ScalarNode)
	switch {
	case fits && w.keeps(written, want):
		w.copy(w.text[offset(written):w.end(written)], shift)
	case want.Kind == yaml.ScalarNode:
		styled := *want
		if want.Column == 0 && written != nil && written.Tag == want.Tag {
			styled.Style = written.Style
		}
		if written != nil && written.Anchor != "" && !w.anchored[written] {
			w.write("&" + written.Anchor + " ")
			w.noteAnchor(written, want)
		}
		w.write(w.scalarText(&styled, inFlow))
	case fits && written.Kind == want.Kind && len(written.Content) > 0 && want.Len() > 0:
		w.flow(want, written, shift)
	case fits && written.Kind == want.Kind && w.holdsOnlyComments(written):
		w.copy(w.text[w.contentStart(written):w.end(written)-1], 0)
		w.newFlow(want, false)
	default:
		w.newFlow(want, true)
	}
}

// shiftOf is how far the later lines of an entry, which may be nil, move with its
// first, where it comes from another collection.
func (w *writer) shiftOf(e *entry) int {
	if e == nil || !bytes.Contains(w.text[e.start:e.end], newline) {
		return 0
	}
	return w.indent() - indentOf(w.text[lineStart(w.text, e.start):])
}

// flow writes a changed collection with the brackets and gaps that it had.
func (w *writer) flow(want *tree.Node, written *yaml.Node, shift int) {
	bracket, end := w.contentStart(written), w.end(written)
	start := offset(written)
	if w.anchored[written] {
		start = bracket
	}
	entries := w.entriesOf(written)
	steps := seat(w.plan(want, written), entries)
	opening, after, last := w.gaps(written, steps)
	closing := after[last]

	// model is the gap that a new entry imitates: the nearest above it.
	model := gap(", ")
	if opening.breaksLine() {
		model = opening
	} else if len(entries) > 1 {
		model = w.text[entries[0].end:entries[1].start]
	}
	w.copy(w.text[start:bracket+1], shift)
	w.copy(opening, shift)
	for i, s := range steps {
		if s.seat != nil && s.seat == s.from {
			w.keptFlowEntry(s.step, shift)
		} else {
			w.flowEntry(s.step)
		}
		switch own, final := after[s.seat], i == len(steps)-1; {
		case final && s.seat != nil && s.seat != last && own.hasComment():
			closing = slices.Concat(own.withoutComma(), closing[lineStart(closing, len(closing)):])
		case final:
		case s.seat != nil && s.seat != last:
			w.copy(own, shift)
			model = own
		case s.seat == last && closing.hasComment():
			// The comments after the old last entry stay with it.
			next := slices.Concat(gap(w.lineBreak), bytes.Repeat([]byte(" "), indentOf(w.text[lineStart(w.text, last.start):])))
			if model.breaksLine() {
				next = model
			}
			comments := closing[:lineStart(closing, len(closing))]
			w.copy(slices.Concat(comments.withoutComma(), next.lastLine()).withComma(), shift)
			closing = slices.Concat(gap(w.lineBreak), closing.lastLine())
		default:
			w.copy(model.plain(w.lineBreak), shift)
		}
	}
	w.copy(slices.Concat(closing, w.text[end-1:end]), shift)
	if !w.anchored[written] {
		w.noteAnchor(written, want)
	}
}

// seatedStep is a step with the entry whose place between two gaps it takes, if any.
type seatedStep struct {
	step
	seat *entry
}

// seat gives each step that is written its own entry, or else the one that it replaces.
func seat(plan []step, entries []entry) []seatedStep {
	free := make(map[*entry]bool, len(entries))
	for i := range entries {
		free[&entries[i]] = true
	}
	var steps []seatedStep
	for i, s := range plan {
		if s.value == nil {
			continue
		}
		seated := seatedStep{step: s}
		if free[s.from] {
			seated.seat = s.from
		} else if i > 0 && plan[i-1].value == nil && free[plan[i-1].from] {
			seated.seat = plan[i-1].from
		}
		delete(free, seated.seat)
		steps = append(steps, seated)
	}
	return steps
}

// gaps returns the gap after the opening bracket, and the one after each seat
// that is taken. That of the last goes up to the closing bracket.
func (w *writer) gaps(written *yaml.Node, steps []seatedStep) (opening gap, after map[*entry]gap, last *entry) {
	after = make(map[*entry]gap, len(steps))
	for _, s := range steps {
		if s.seat != nil {
			after[s.seat] = nil
		}
	}
	entries := w.entriesOf(written)
	current := gap(w.text[w.contentStart(written)+1 : entries[0].start])
	var next gap
	for i := range entries {
		e, final := &entries[i], i == len(entries)-1
		if final {
			next = w.text[e.end : w.end(written)-1]
		} else {
			next = w.text[e.end:entries[i+1].start]
		}
		switch _, taken := after[e]; {
		case taken && last == nil:
			opening, current, last = current.withoutComma(), next, e
		case taken:
			after[last], current, last = current.withComma(), next, e
		case final && !next.breaksLine() && !current.hasComment():
			current = next
		default:
			current = current.join(next, w.wants(e.leadNode()) || w.wants(e.value))
		}
	}
	// JSON takes no comma before a bracket.
	if after[last] = current.withoutComma(); next.comma() >= 0 {
		after[last] = current.withComma()
	}
	return opening, after, last
}

// newFlow writes a collection that has no text to start from: on one line, or
// in JSON that is spread over lines, likewise.
func (w *writer) newFlow(want *tree.Node, open bool) {
	brackets := "[]"
	if want.IsMap() {
		brackets = "{}"
	}
	indent := w.indent()
	spread := w.document.json && indent > 0 && want.Len() > 0
	if open {
		w.write(brackets[:1])
	}
	for i, s := range w.plan(want, nil) {
		if i > 0 {
			w.write(",")
		}
		if spread {
			w.breakLine()
			w.padTo(indent + w.jsonIndent())
		} else if i > 0 {
			w.write(" ")
		}
		w.flowEntry(s)
	}
	if spread {
		w.breakLine()
		w.padTo(indent)
	}
	w.write(brackets[1:])
}

func (w *writer) jsonIndent() int {
	root := skipBlank(w.text, 0)
	return max(indentOf(w.text[lineEnd(w.text, root):])-indentOf(w.text[lineStart(w.text, root):]), 0)
}

// flowEntry writes an entry that is new to its collection.
func (w *writer) flowEntry(s step) { w.shiftedFlowEntry(s, w.shiftOf(s.from)) }

// keptFlowEntry writes an entry that stays in its collection, whose lines move by shift.
func (w *writer) keptFlowEntry(s step, shift int) {
	// The mapping in [a: b] needs braces only for a second field.
	if written := s.from.value; s.key == nil && w.isBarePair(written) && s.value.IsMap() {
		if pair := w.plan(s.value, written); len(pair) == 1 && pair[0].value != nil {
			s = pair[0]
		}
	}
	w.shiftedFlowEntry(s, shift)
}

func (w *writer) shiftedFlowEntry(s step, shift int) {
	if e := s.from; e != nil && e.flow && (e.key == nil) == (s.key == nil) && w.keepsEntry(e, s) {
		w.copy(w.text[e.start:e.end], shift)
		return
	}
	if s.key != nil {
		w.flowKey(s, shift)
	}
	origin := w.followAlias(w.origin(s), s.value)
	if origin != s.from {
		shift = w.shiftOf(origin)
	}
	w.inline(s.value, origin, true, shift)
}
