package manifest

import (
	"bytes"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const withinFlow = -1

// inline writes a scalar, an alias or a collection in flow style, starting from
// origin's value, if there is a origin. indent is that of the block entry whose
// value it is, or withinFlow.
func (w *writer) inline(want *tree.Node, origin *entry, indent int) {
	inFlow := indent == withinFlow
	var written *yaml.Node
	if origin != nil {
		written = origin.value
	}
	fits := written != nil && !isBlock(written) && !isBlockScalar(written) && !isOmitted(written) && !w.isBarePair(written) &&
		(origin.flow == inFlow || written.Kind != yaml.ScalarNode)
	switch {
	case fits && w.keeps(written, want):
		text := w.text[offset(written):w.end(written)]
		if inFlow || origin.flow {
			w.copy(text, w.shiftOf(written, text))
		} else {
			w.copy(text, indent-origin.indent)
		}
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
		w.flow(want, written)
	case fits && written.Kind == want.Kind && w.holdsOnlyComments(written):
		w.copy(w.text[w.contentStart(written):w.end(written)-1], 0)
		w.newFlow(want, false)
	default:
		w.newFlow(want, true)
	}
}

// shiftOf is how far the later lines of text, which starts at n, move with the first.
func (w *writer) shiftOf(n *yaml.Node, text []byte) int {
	if !bytes.Contains(text, newline) {
		return 0
	}
	return w.indent() - indentOf(w.text[lineStart(w.text, offset(n)):])
}

// flow writes a changed collection with the brackets and separators that it had.
func (w *writer) flow(want *tree.Node, written *yaml.Node) {
	entries := w.entriesOf(written)
	start, end := offset(written), w.end(written)
	if w.anchored[written] {
		start = w.contentStart(written)
	}
	shift := w.shiftOf(written, w.text[start:end])
	opening, closing := w.text[start:entries[0].start], w.text[entries[len(entries)-1].end:end]
	separators := make(map[*entry][]byte, len(entries))
	for i := range entries[1:] {
		separators[&entries[i]] = w.text[entries[i].end:entries[i+1].start]
	}
	plain := w.plainSeparator(opening, separators[&entries[0]])

	w.copy(opening, shift)
	var steps []step
	orphans := map[int][][]byte{} // by the step that they go above
	for _, s := range w.plan(want, written) {
		if s.value != nil {
			steps = append(steps, s)
			continue
		}
		orphans[len(steps)] = append(orphans[len(steps)], w.orphanedComments(s.from, separators[s.from])...)
	}
	orphans[len(steps)-1] = append(orphans[len(steps)-1], orphans[len(steps)]...)
	for i, s := range steps {
		for _, comment := range orphans[i] {
			column := len(w.out) - w.line
			if !isSpace(w.out[len(w.out)-1]) {
				w.write(" ")
			}
			w.copy(comment, 0)
			w.breakLine()
			w.padTo(column)
		}
		w.flowEntry(s)
		separator, found := separators[s.from]
		switch last := i == len(steps)-1; {
		case !last && found:
			w.copy(separator, shift)
		case !last && s.from == &entries[len(entries)-1] && bytes.ContainsRune(closing, '#'):
			// The comment beside the old last entry stays on its line.
			comment := closing[:bytes.LastIndexByte(closing, '\n')]
			if closing = closing[len(comment):]; !bytes.ContainsRune(comment[:bytes.IndexByte(comment, '#')], ',') {
				w.write(",")
			}
			w.copy(comment, shift)
			w.copy(newline, 0)
			w.padTo(indentOf(w.text[lineStart(w.text, s.from.start):]) + shift)
		case !last:
			w.copy(plain, shift)
		case bytes.ContainsRune(separator, '#'):
			w.copy(separator[:bytes.LastIndexByte(separator, '\n')], shift)
			if closing = closing[max(bytes.IndexByte(closing, '\n'), 0):]; closing[0] != '\n' || bytes.ContainsRune(closing, ',') {
				closing = append([]byte{'\n'}, closing[len(closing)-1])
			}
		}
	}
	w.copy(closing, shift)
	if !w.anchored[written] {
		w.noteAnchor(written, want)
	}
}

// orphanedComments returns the comments that follow an entry which is gone: those
// on lines of their own and, if it only moved, the one beside it.
func (w *writer) orphanedComments(e *entry, separator []byte) (comments [][]byte) {
	for i, line := range bytes.Split(separator, newline) {
		hash := bytes.IndexByte(line, '#')
		if hash >= 0 && (i > 0 || w.wanted()[identify(e.leadNode())] || w.wanted()[identify(e.value)]) {
			comments = append(comments, bytes.TrimRight(line[hash:], "\r"))
		}
	}
	return comments
}

// plainSeparator is a comma with the white space that the collection has between entries.
func (w *writer) plainSeparator(opening, first []byte) []byte {
	model := first
	if model == nil {
		model = opening
	}
	if last := bytes.LastIndexByte(model, '\n'); last >= 0 {
		return slices.Concat([]byte(","+w.lineBreak), model[last+1:last+1+skipSpaces(model[last+1:], 0)])
	}
	if first != nil {
		return first
	}
	return []byte(", ")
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
	return indentOf(w.text[lineEnd(w.text, skipBlank(w.text, 0)):])
}

func (w *writer) flowEntry(s step) {
	if e := s.from; e != nil && e.flow && (e.key == nil) == (s.key == nil) {
		sameKey := s.key == nil || e.key.Kind == yaml.ScalarNode && e.key.Anchor == "" && keyName(e.key) == s.key.Value
		if sameKey && w.keeps(e.value, s.value) {
			text := w.text[e.start:e.end]
			w.copy(text, w.shiftOf(e.leadNode(), text))
			return
		}
	}
	if s.key != nil {
		w.key(s, true)
		w.copy(w.colon(s.from), 0)
	}
	w.inline(s.value, w.followAlias(w.origin(s), s.value), withinFlow)
}

// colon returns what stood between a flow entry's key and value, where that will do for any other.
func (w *writer) colon(e *entry) []byte {
	if e != nil && e.flow && e.key != nil && w.end(e.key) <= offset(e.value) {
		if gap := w.text[w.end(e.key):offset(e.value)]; w.document.json || bytes.HasPrefix(gap, []byte(": ")) {
			return gap
		}
	}
	return []byte(": ")
}
