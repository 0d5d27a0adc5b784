package manifest

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Draft is a parsed document, open for editing.
type Draft struct {
	// Root is what Kubernetes would read: aliases are copies, merge keys are
	// merged, and of a repeated key only the last is there. It is nil for an
	// empty document.
	Root *tree.Node

	document *Document
	// text is the part of the document that Root stands for.
	text     []byte
	nodes    arena
	repeated []RepeatedKey
	// collapsed holds the offsets of the last occurrences of the keys to collapse.
	collapsed map[int]bool
	// overrides is true where Root leaves out a merge key or a repeated key.
	overrides bool
	borrows   bool
	restyled  bool
}

// RepeatedKey is a key that one mapping holds more than once.
type RepeatedKey struct {
	// Key is its last occurrence, and Map is the mapping in Root.
	Key, Map *tree.Node
	// Differs is true where an earlier value is not the last one.
	Differs bool
}

func (d *Document) draft(text []byte) (*Draft, error) {
	draft := &Draft{document: d, text: text}
	syntax, form, err := d.parse(text, &draft.nodes)
	if err != nil {
		return draft, err
	}
	if syntax == nil || form == plainForm {
		draft.Root = (*tree.Node)(syntax)
		return draft, nil
	}
	flat := flattener{document: d, inPlace: true, checksStream: true}
	root, err := flat.flatten(syntax)
	if err != nil {
		return nil, err
	}
	draft.Root, draft.repeated, draft.overrides, draft.borrows = root.Get(), flat.repeated, flat.overrides, form == borrowing
	return draft, nil
}

// Line is the line of the stream at which a node was written.
func (d *Draft) Line(n *tree.Node) int {
	if n == nil || n.Line == 0 {
		return d.document.line
	}
	return d.document.line + n.Line - 1
}

// RepeatedKeys lists the keys whose earlier occurrences Root leaves out.
func (d *Draft) RepeatedKeys() []RepeatedKey { return d.repeated }

// CollapseKey has Commit remove a key's earlier occurrences from the text as well.
func (d *Draft) CollapseKey(repeated RepeatedKey) {
	if d.collapsed == nil {
		d.collapsed = map[int]bool{}
	}
	d.collapsed[offset(repeated.Key.YAML())] = true
}

// CollapseKeys collapses every repeated key.
func (d *Draft) CollapseKeys() {
	for _, repeated := range d.repeated {
		d.CollapseKey(repeated)
	}
}

// Borrows reports whether an alias points into an earlier document, as Helm 4
// leaves it after splitting a List (https://github.com/helm/helm/issues/32203).
// Kubernetes cannot read that; Commit writes the value out.
func (d *Draft) Borrows() bool { return d.borrows }

// Skimmed reports whether Root stands for only the head of the document.
func (d *Draft) Skimmed() bool { return len(d.text) < len(d.document.text) }

// Restyled reports whether Commit had to write the whole document anew, which
// keeps its meaning but not its comments.
func (d *Draft) Restyled() bool { return d.restyled }

// Commit writes Root into the document's text, changing only what differs. It
// fails rather than store text that Kubernetes would read as anything else.
func (d *Draft) Commit() error {
	if d.Root == nil {
		return nil
	}
	w, _ := freeWriters.Get().(*writer)
	defer w.release()
	for _, care := range []care{keepAll, closeLastScalar, keepNothing} {
		// The syntax tree goes before the check makes its own, so two trees are in memory at most.
		var nodes arena
		syntax, _, err := d.document.parse(d.text, &nodes)
		if err != nil {
			return err
		}
		text := w.writeDraft(d, syntax, care)
		if nodes.free(); d.document.fits(text) && d.document.readsAs(text, d.Root) {
			w.edit = appendDelta(w.edit[:0], d.text, text)
			d.document.edit, d.restyled = slices.Clone(w.edit), care == keepNothing
			return nil
		}
	}
	return d.document.errorAt(skipBlank(d.text, 0), "the repaired document would not mean what the repair intended, so nothing was written")
}

// Release lets the next parse reuse the draft's memory. It is optional; after
// it, neither the draft nor any node that it gave may be used.
func (d *Draft) Release() { d.nodes.free() }

// Bytes commits the draft and returns its whole file.
func (d *Draft) Bytes() ([]byte, error) {
	if err := d.Commit(); err != nil {
		return nil, err
	}
	return d.document.stream.Bytes(), nil
}
