package manifest

import (
	"bytes"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// care is how much of a document's text a write tries to keep.
type care int

const (
	keepAll care = iota
	// closeLastScalar rewrites a block scalar that ends the file with no line
	// break, whose value would gain one from anything written below it.
	closeLastScalar
	keepNothing
)

// writer writes a tree by copying the text in which each of its nodes was
// written, and makes up text only for what is new.
type writer struct {
	layout
	output
	draft    *Draft
	document *Document
	care     care

	// anchors holds what each anchor means in the output so far, and anchored
	// the nodes whose anchor is there, since a copy must not repeat it.
	anchors  map[string]*tree.Node
	anchored map[*yaml.Node]bool
	// undo takes back the anchors that a comparison has noted.
	undo []func()

	steps []step
	edit  delta
	// These are worked out on first use.
	mappingIndent, sequenceIndent int
	wanted                        map[identity]bool
}

var freeWriters = sync.Pool{New: func() any { return new(writer) }}

// release lets the next write reuse the buffers, and with them the text that writeDraft returned.
func (w *writer) release() {
	*w = writer{layout: layout{slab: emptied(w.slab)}, output: output{out: w.out[:0]}, steps: emptied(w.steps), edit: w.edit}
	freeWriters.Put(w)
}

// habits returns how far to indent a new mapping, and a new sequence under its key.
func (w *writer) habits() (mapping, sequence int) {
	if w.mappingIndent == 0 {
		if w.mappingIndent, w.sequenceIndent = w.indentation(); w.document.margin() > 0 {
			w.sequenceIndent = w.document.list.cut.dash // as in the List's own items
		}
	}
	return w.mappingIndent, w.sequenceIndent
}

// wants reports whether a written node is anywhere in the tree.
func (w *writer) wants(written *yaml.Node) bool {
	if w.wanted == nil {
		w.wanted = map[identity]bool{}
		walkSyntax(w.draft.Root.YAML(), func(n *yaml.Node) { w.wanted[identify(n)] = true })
	}
	return w.wanted[identify(written)]
}

// writeDraft returns the draft's text, which is still to be verified.
func (w *writer) writeDraft(d *Draft, syntax *yaml.Node, care care) []byte {
	if care != keepNothing && hasRareLineBreak(d.text) {
		// layout knows only LF and CRLF. Inside a scalar the others do no harm, but
		// between nodes they can put its offsets out of order: that try has failed.
		defer func() { _ = recover() }()
	}
	w.layout = layout{text: d.text, root: syntax, entries: map[*yaml.Node][]entry{}, slab: w.slab}
	w.output = output{out: w.out[:0], lineBreak: lineBreakOf(d.text)}
	w.draft, w.document, w.care = d, d.document, care
	w.anchors, w.anchored = map[string]*tree.Node{}, map[*yaml.Node]bool{}

	switch block := isBlock(syntax) && d.Root.Len() > 0 && d.Root.Kind == syntax.Kind; {
	case care == keepNothing:
		w.root = nil
		w.copy(d.text[:lineStart(d.text, offset(syntax))], 0)
		if block {
			w.block(d.Root, nil, d.document.margin())
		} else {
			w.padTo(d.document.margin())
			w.inline(d.Root, nil, true, 0)
			w.endLine()
		}
	case block:
		entries := w.entriesOf(syntax)
		w.copy(d.text[:entries[0].lead], 0)
		w.block(d.Root, syntax, entries[0].indent)
		last := entries[len(entries)-1].end
		w.comments(d.text[last:], last, 0, 0)
		if last == len(d.text) && !bytes.HasSuffix(d.text, newline) && care == keepAll {
			w.unendLine()
		}
	default:
		w.copy(d.text[:offset(syntax)], 0)
		w.inline(d.Root, &entry{value: syntax, flow: true}, true, 0)
		w.copy(d.text[w.end(syntax):], 0)
	}
	return w.out
}

// keeps reports whether the text of written can stand for want, and if so takes
// note of the anchors in it, since the caller will copy it.
func (w *writer) keeps(written *yaml.Node, want *tree.Node) bool {
	w.undo = nil
	return w.keepNotesIf(w.same(written, want))
}

// keepsEntry is keeps for a whole entry, of the same kind as the step's.
func (w *writer) keepsEntry(e *entry, s step) bool {
	w.undo = nil
	return w.keepNotesIf((s.key == nil || w.sameKey(e.key, s.key)) && w.same(e.value, s.value))
}

// keepNotesIf takes back the notes of a comparison that failed.
func (w *writer) keepNotesIf(same bool) bool {
	for i := len(w.undo) - 1; i >= 0 && !same; i-- {
		w.undo[i]()
	}
	return same
}

func (w *writer) same(written *yaml.Node, want *tree.Node) bool {
	switch {
	case written.Kind == yaml.AliasNode:
		anchor := w.anchors[written.Value]
		return anchor != nil && tree.Equal(anchor, want)
	case written.Kind != want.Kind || len(written.Content) != len(want.Content):
		return false
	case written.Anchor != "" && w.anchored[written]:
		return false
	case written.Kind == yaml.ScalarNode:
		if !tree.Equal((*tree.Node)(written), want) && (!isMerge(written) || want.Text() != written.Value) {
			return false
		}
		if isBlockScalar(written) && asksForQuotes(want) {
			return false
		}
		if w.care == closeLastScalar && isBlockScalar(written) && w.end(written) == len(w.text) {
			return false
		}
	}
	for i, child := range written.Content {
		wanted := (*tree.Node)(want.Content[i])
		if written.Kind == yaml.MappingNode && i%2 == 0 {
			if isMerge(child) || !w.sameKey(child, wanted) {
				return false
			}
		} else if !w.same(child, wanted) {
			return false
		}
	}
	if name := written.Anchor; name != "" {
		before := w.anchors[name]
		w.undo = append(w.undo, func() { w.anchors[name], w.anchored[written] = before, false })
		w.noteAnchor(written, want)
	}
	return true
}

// sameKey is same for a key, which in a plain tree is always a string.
func (w *writer) sameKey(written *yaml.Node, want *tree.Node) bool {
	if written.Kind == yaml.ScalarNode && written.Anchor == "" {
		return keyName(written) == want.Value
	}
	return w.same(written, want)
}

func (w *writer) noteAnchor(written *yaml.Node, meaning *tree.Node) {
	if written.Anchor != "" {
		w.anchors[written.Anchor], w.anchored[written] = meaning, true
	}
}

// origin finds the entry whose value's text a step's value starts from: the one
// in which that value was written, else the step's own.
func (w *writer) origin(s step) *entry {
	if s.from != nil && s.from.value.Column == s.value.Column {
		return s.from
	}
	if e := w.entryOf(s.value, false); e != nil {
		return e
	}
	return s.from
}

// followAlias returns the entry of the anchor, where origin's value is an alias
// that can no longer stand for want.
func (w *writer) followAlias(origin *entry, want *tree.Node) *entry {
	if origin == nil || origin.value.Kind != yaml.AliasNode || w.keeps(origin.value, want) {
		return origin
	}
	w.anchored[origin.value.Alias] = true
	return w.entryOf((*tree.Node)(origin.value.Alias), false)
}
