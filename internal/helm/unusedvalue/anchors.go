package unusedvalue

import (
	"slices"
	"strconv"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Documents parses a values file, for Values.Written. It leaves out what it cannot read.
func Documents(data []byte) (roots []*tree.Node) {
	stream, err := manifest.Split("", data, manifest.Limits{})
	if err != nil {
		return nil
	}
	for _, document := range stream.Documents {
		if draft, err := document.Parse(); err == nil {
			roots = append(roots, draft.Root)
		}
	}
	return roots
}

// readAnchors counts each key that holds an anchor as read, since its aliases may be.
func (a *analysis) readAnchors(k *key, written *tree.Node) {
	if k == nil || written == nil {
		return
	}
	if written.Anchor != "" && k.parent != nil {
		a.read(value{k.object})
	}
	for name, inner := range written.Fields() {
		a.readAnchors(k.children[name], inner)
	}
	for i, item := range written.Items() {
		a.readAnchors(k.children[strconv.Itoa(i)], item)
	}
}

// isIn reports whether some values have the key, or a list that holds it.
func (k *key) isIn(values map[string]any) bool {
	var path []string
	for ; k.parent != nil; k = k.parent {
		if path = append(path, k.name); k.parent.list {
			path = nil
		}
	}
	for _, name := range slices.Backward(path) {
		inner, ok := values[name]
		if !ok {
			return false
		}
		values, _ = inner.(map[string]any)
	}
	return true
}

// isRepeated reports whether a scalar in k recurs elsewhere in the user's values, which is all that is left of an anchor.
func (k *key) isRepeated(root *key) bool {
	others := root.scalars(k)
	return slices.ContainsFunc(k.scalars(nil), func(own *key) bool {
		_, isBool := own.value.(bool)
		return slices.ContainsFunc(others, func(other *key) bool { return other.value == own.value && (!isBool || other.name == own.name) })
	})
}

// scalars returns those that the user gave at k or below, but not at except or below.
func (k *key) scalars(except *key) (found []*key) {
	switch {
	case k == except:
	case k.scalar:
		found = []*key{k}
	case k.given:
		for _, child := range k.children {
			found = append(found, child.scalars(except)...)
		}
	}
	return found
}
