package manifest

import "sigs.k8s.io/kustomize/kyaml/yaml"

// key writes a block entry's key up to its ":", as it was written if it is still the same.
func (w *writer) key(s step, indent int) {
	switch e := s.from; {
	case e != nil && e.isExplicit() && !e.flow:
		w.explicitKey(s, indent)
	case e != nil && e.key != nil && !e.isExplicit() && w.sameKey(e.key, s.key):
		w.copy(w.text[e.start:w.end(e.key)], 0)
		if e.key.Kind == yaml.AliasNode {
			w.write(" ")
		}
	default:
		w.newKey(s, false)
	}
}

// explicitKey writes the lines of a block entry's "? key", and the indentation of its ":".
func (w *writer) explicitKey(s step, indent int) {
	e, shift := s.from, indent-s.from.indent
	end := w.colon(e.key, false)
	if end < 0 {
		end, e.toldBeside = e.end, true
	}
	if w.sameKey(e.key, s.key) {
		w.copy(w.text[e.start:end], shift)
	} else {
		w.copy(w.text[e.start:offset(e.key)], shift)
		if w.newKey(s, false); isBlockScalar(e.key) {
			w.breakLine()
		}
		w.copy(w.text[w.end(e.key):end], shift)
	}
	if !isBlank(w.out[w.line:]) {
		w.breakLine()
	}
	w.padTo(indent)
}

// flowKey writes a flow entry up to its value.
func (w *writer) flowKey(s step, shift int) {
	e := s.from
	if e == nil || !e.flow || e.key == nil {
		w.newKey(s, true)
		w.write(": ")
		return
	}
	same := w.sameKey(e.key, s.key)
	if same {
		w.copy(w.text[e.start:w.end(e.key)], shift)
	} else {
		w.copy(w.text[e.start:offset(e.key)], shift)
		w.newKey(s, true)
	}
	colon := w.colon(e.key, true)
	if colon < 0 || colon >= offset(e.value) {
		w.write(": ")
		return
	}
	w.copy(w.text[w.end(e.key):offset(e.value)], shift)
	// Only a quoted key may do without the space.
	if !same && !w.document.json && colon+1 == offset(e.value) {
		w.write(" ")
	}
}

func (w *writer) newKey(s step, inFlow bool) {
	if s.key.Tag == yaml.MergeTag {
		w.write(s.key.Value)
		return
	}
	w.write(w.scalarText(s.key, inFlow))
}
