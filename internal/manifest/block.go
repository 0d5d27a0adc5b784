package manifest

import (
	"bytes"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// block writes a collection in block style, starting from written, which may be nil.
func (w *writer) block(want *tree.Node, written *yaml.Node, indent int) {
	for _, s := range w.plan(want, written) {
		if e := s.from; e != nil && len(w.above(e)) > 0 && (s.value != nil || w.leavesAbove(e)) && e.toldAbove.tell() {
			w.comments(w.above(e), e.lead, indent-e.indent, indent)
		}
		if s.value != nil {
			w.scalar = nil
			w.padTo(indent)
			w.blockEntry(s, indent)
			w.endLine()
		}
	}
}

// leavesAbove reports whether the lines above an entry stay where it is gone.
// They go with one that moved, and blank lines need not double those below.
func (w *writer) leavesAbove(e *entry) bool {
	doubled := isBlank(w.above(e)) && isBlank(w.text[e.end:lineEnd(w.text, e.end)])
	return !doubled && !w.wants(e.leadNode())
}

func (w *writer) blockEntry(s step, indent int) {
	// own is the step's entry, if its text has the right form up to the value.
	own := s.from
	if own != nil && (own.flow || (own.key == nil) != (s.key == nil)) {
		own = nil
	}
	if own != nil && w.keepsEntry(own, s) {
		own.toldBeside = true
		w.copy(w.text[own.start:own.end], indent-own.indent)
		w.noteLastScalar(own.value)
		return
	}

	if s.key != nil {
		w.key(s, indent)
	}
	origin := w.followAlias(w.origin(s), s.value)
	switch {
	case s.value.Len() > 0 && w.inBlockStyle(s.value, origin):
		w.blockValue(s, own, origin, indent)
	case w.blockScalar(s, own, origin, indent):
	default:
		w.indicator(s, own, indent)
		shift := w.shiftOf(origin)
		if origin != nil && !origin.flow {
			shift = indent - origin.indent
		}
		w.inline(s.value, origin, false, shift)
		w.commentBeside(own, origin)
		if origin != nil && isBlock(origin.value) && origin.value.Kind == s.value.Kind {
			w.endLine()
			w.block(s.value, origin.value, indent) // emptied: its comments stay
		}
	}
}

// inBlockStyle decides for a collection that is not empty.
func (w *writer) inBlockStyle(want *tree.Node, origin *entry) bool {
	switch {
	case origin != nil && (origin.value.Kind == yaml.AliasNode || w.holdsOnlyComments(origin.value)):
		return false
	case origin == nil || origin.value.Kind != want.Kind:
		return !isFlow(want.YAML()) || want.Column != 0
	case isFlow(origin.value) && isBlock(want.YAML()) && want.Column == origin.value.Column: // unfolded
		return !w.holdsComments(origin.value)
	}
	// What fills a {} is a block, but a [] takes scalars on its line.
	return isBlock(origin.value) || len(origin.value.Content) == 0 && (want.IsMap() || isCollection(want.Content[0]))
}

// indicator writes the ": " or "- " before a value that starts on the entry's line.
func (w *writer) indicator(s step, own *entry, indent int) {
	switch {
	case own != nil && !isBlock(own.value) && !isOmitted(own.value):
		w.copy(w.text[w.afterKey(own):offset(own.value)], indent-own.indent)
	case s.key != nil:
		w.write(": ")
	default:
		w.write("- ")
	}
}

// commentBeside writes the comments that stood beside these entries.
func (w *writer) commentBeside(entries ...*entry) {
	for _, e := range entries {
		if e != nil && e.toldBeside.tell() {
			w.copy(w.comment(e), 0)
		}
	}
}

// blockValue writes the rest of an entry whose value is a block.
func (w *writer) blockValue(s step, own, origin *entry, indent int) {
	var written *yaml.Node
	if origin != nil && isBlock(origin.value) && origin.value.Kind == s.value.Kind {
		written = origin.value
	}
	if written != nil && origin == own && !w.anchored[written] {
		first, shift := w.entriesOf(written)[0], indent-own.indent
		own.toldBeside = true
		w.copy(w.text[w.afterKey(own):first.lead], shift)
		w.block(s.value, written, first.indent+shift)
		w.noteAnchor(written, s.value)
		return
	}

	mapping, sequence := w.habits()
	inner := indent + mapping
	if s.key == nil {
		w.write("-")
		inner = indent + len("- ")
	} else if w.write(":"); s.value.IsList() {
		inner = indent + sequence
	}
	length := len(w.out)
	w.commentBeside(own, origin)
	if s.key != nil || len(w.out) > length {
		w.endLine()
	}
	w.block(s.value, written, inner)
}

// noteLastScalar records that the output ends in a block scalar, if n, just copied, does.
func (w *writer) noteLastScalar(n *yaml.Node) {
	for isBlock(n) {
		n = n.Content[len(n.Content)-1]
	}
	if isBlockScalar(n) {
		w.scalar = &openScalar{end: w.end(n), keepsBlank: bytes.ContainsRune(w.scalarHeader(n), '+')}
	}
}
