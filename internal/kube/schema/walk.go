package schema

import (
	"strconv"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// walker goes through a tree and its type together. It stops where they differ in shape.
type walker struct {
	apiVersion, kind string
	minor            int
	// nonString, if set, is called for a number or boolean where text belongs.
	nonString func(value *tree.Node, want *valueType)
	// misshapen, if set, is called where a map or a list belongs and something else stands.
	misshapen func(want *valueType)
	// undeclared is called, with the field on the path, for one that the release
	// does not declare. inOtherRelease is its type there, or nil.
	undeclared func(parent *tree.Node, parentType *valueType, key, value *tree.Node, inOtherRelease *valueType)

	path []step
}

// step leads into an object, a dictionary or a list.
type step struct {
	into shape
	// key is filled in late for a list's item, which is named only if it is reported.
	key   string
	item  *tree.Node
	index int
}

// freePaths spares each walk the growing of its path. A deeper one grows all the same.
var freePaths = sync.Pool{New: func() any { return new([24]step) }}

// walkFrom starts a walk at the end of a path.
func (w *walker) walkFrom(n *tree.Node, t *valueType, path ...step) {
	room, _ := freePaths.Get().(*[24]step)
	defer freePaths.Put(room)
	w.path = room[:0]
	w.path = append(w.path, path...)
	w.walk(n, t)
}

func (w *walker) walk(n *tree.Node, t *valueType) {
	if w.misshapen != nil && !n.IsNull() && (t.shape == list && !n.IsList() || (t.shape == dictionary || t.shape == object) && !n.IsMap()) {
		w.misshapen(t)
	}
	switch t.shape {
	case text, base64Text:
		if w.nonString != nil && n.IsScalar() && !n.IsString() {
			w.nonString(n, t)
		}
	case list:
		if n.IsList() {
			for i, item := range n.Content {
				w.enter(step{into: list, item: (*tree.Node)(item), index: i}, (*tree.Node)(item), t.element)
			}
		}
	case dictionary:
		for key, value := range n.Fields() {
			w.enter(step{into: dictionary, key: key}, value, t.element)
		}
	case object:
		if n.IsMap() {
			w.walkFields(n, t)
		}
	case other:
	}
}

func (w *walker) walkFields(n *tree.Node, t *valueType) {
	fields := t.fields()
	for i := 0; i < len(n.Content); i += 2 {
		key, value := (*tree.Node)(n.Content[i]), (*tree.Node)(n.Content[i+1])
		if w.nonString != nil && value.IsString() { // whatever its field, it is not what is sought
			continue
		}
		w.path = append(w.path, step{into: object, key: key.Value})
		if fieldType, declared := fields[key.Value].in(w.minor); declared {
			w.walk(value, fieldType)
		} else {
			w.undeclared(n, t, key, value, fieldType)
		}
		w.path = w.path[:len(w.path)-1]
	}
}

func (w *walker) enter(s step, n *tree.Node, t *valueType) {
	if n.IsString() {
		return
	}
	w.path = append(w.path, s)
	w.walk(n, t)
	w.path = w.path[:len(w.path)-1]
}

// inOtherVersions yields each other apiVersion of the kind that has a field at
// the walker's path, with that field's type.
func (w *walker) inOtherVersions(yield func(apiVersion string, t *valueType) bool) {
	for _, apiVersion := range lifecycle.Versions(w.kind) {
		if apiVersion == w.apiVersion {
			continue
		}
		if t := w.follow(typeOfKind(apiVersion, w.kind)); t != nil && !yield(apiVersion, t) {
			return
		}
	}
}

func (w *walker) follow(t *valueType) *valueType {
	for _, s := range w.path {
		switch {
		case t == nil || t.shape != s.into:
			return nil
		case t.shape == object:
			t, _ = t.fields()[s.key].in(w.minor)
		default:
			t = t.element
		}
	}
	return t
}

// describe words the first steps of the path, as in "spec.containers[web].args[0]".
func (w *walker) describe(steps int) string {
	var out strings.Builder
	for i := range steps {
		s := &w.path[i]
		if s.into == list && s.key == "" {
			s.key = strconv.Itoa(s.index)
			if name := s.item.Get("name"); name.IsString() && name.Value != "" {
				s.key = name.Value
			}
		}
		if s.into == object {
			out.WriteString("." + s.key)
		} else {
			out.WriteString("[" + s.key + "]")
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}
