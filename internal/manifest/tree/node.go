// Package tree reads and edits kyaml nodes that are plain: no aliases, merge
// keys or repeated keys, and scalars tagged as Kubernetes reads them.
//
// Every method takes a nil receiver, and a node of the wrong kind, as "absent",
// so a rule can follow a path through a malformed object without checks.
//
// A node remembers where it was written. Moving, renaming or cloning it keeps
// its comments and quoting; building a new one from its text does not.
package tree

import (
	"iter"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Node is a kyaml node; the two convert to each other at no cost.
type Node yaml.Node

// YAML returns the same node as kyaml's type.
func (n *Node) YAML() *yaml.Node { return (*yaml.Node)(n) }

// IsMap reports whether n is a mapping.
func (n *Node) IsMap() bool { return n != nil && n.Kind == yaml.MappingNode }

// IsList reports whether n is a sequence.
func (n *Node) IsList() bool { return n != nil && n.Kind == yaml.SequenceNode }

// IsScalar reports whether n is a string, a number or a boolean.
func (n *Node) IsScalar() bool { return !n.IsNull() && n.Kind == yaml.ScalarNode }

// IsNull reports whether n is absent or null, which Kubernetes reads alike.
func (n *Node) IsNull() bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == yaml.NodeTagNull
}

// Len is the number of a mapping's fields or a sequence's items.
func (n *Node) Len() int {
	switch {
	case n.IsMap():
		return len(n.Content) / 2
	case n.IsList():
		return len(n.Content)
	}
	return 0
}

// index is the place of key in a mapping's Content, or -1.
func (n *Node) index(key string) int {
	if n.IsMap() {
		for i := 0; i < len(n.Content); i += 2 {
			if n.Content[i].Value == key {
				return i
			}
		}
	}
	return -1
}

// Get follows keys through mappings. It returns nil for an absent or null value.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = (*Node)(n.Content[i+1])
	}
	if n.IsNull() {
		return nil
	}
	return n
}

// Key returns the node of a field's key, even where its value is null. It is
// the place to report a finding about the field.
func (n *Node) Key(key string) *Node {
	if i := n.index(key); i >= 0 {
		return (*Node)(n.Content[i])
	}
	return nil
}

// Fields yields a mapping's keys and values in order, null values included.
// The loop must not add or remove fields of n.
func (n *Node) Fields() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if !n.IsMap() {
			return
		}
		for i := 0; i < len(n.Content); i += 2 {
			if !yield(n.Content[i].Value, (*Node)(n.Content[i+1])) {
				return
			}
		}
	}
}

// Items returns a sequence's items, in a slice that is the caller's own.
func (n *Node) Items() []*Node {
	if !n.IsList() {
		return nil
	}
	items := make([]*Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = (*Node)(item)
	}
	return items
}

// Texts returns the text of each item of a sequence.
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// All returns each value that is at a dotted path and is not null. "[]" after a
// key stands for every item, and the key "*" for every field, as in
// "spec.rules[].http.paths[]". The empty path is n itself.
func (n *Node) All(path string) []*Node { return n.collect(path, nil) }

func (n *Node) collect(path string, found []*Node) []*Node {
	if n.IsNull() {
		return found
	}
	if path == "" {
		return append(found, n)
	}
	if rest, ok := strings.CutPrefix(path, "[]"); ok {
		if n.IsList() {
			for _, item := range n.Content {
				found = (*Node)(item).collect(rest, found)
			}
		}
		return found
	}
	key, rest := strings.TrimPrefix(path, "."), ""
	if end := strings.IndexAny(key, ".["); end >= 0 {
		key, rest = key[:end], key[end:]
	}
	if key != "*" {
		return n.Get(key).collect(rest, found)
	}
	for _, value := range n.Fields() {
		found = value.collect(rest, found)
	}
	return found
}

// Walk visits n and every value below it, parents first.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			(*Node)(child).Walk(visit)
		}
	}
}

// Item returns one item of a sequence, without the copy that Items makes.
func (n *Node) Item(i int) *Node { return (*Node)(n.Content[i]) }
