package tree

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Field is a key with its value, on the way into a mapping.
type Field struct{ key, value *Node }

// F makes a field. One with a nil value is left out wherever it is put.
func F(key string, value *Node) Field { return Field{String(key), value} }

// Value returns the field's value, or nil where it is absent or null.
func (f Field) Value() *Node { return f.value.Get() }

// As returns the field under another key, with its comments.
func (f Field) As(key string) Field {
	if f.key != nil {
		f.key = f.key.Clone()
		f.key.Value = key
	}
	return f
}

// With returns the field with another value, and the comments of its key.
func (f Field) With(value *Node) Field {
	if f.key != nil {
		f.value = value
	}
	return f
}

// Map makes a mapping.
func Map(fields ...Field) *Node {
	n := &Node{Kind: yaml.MappingNode, Tag: yaml.NodeTagMap}
	n.Put(fields...)
	return n
}

// List makes a sequence.
func List(items ...*Node) *Node {
	n := &Node{Kind: yaml.SequenceNode, Tag: yaml.NodeTagSeq}
	n.Append(items...)
	return n
}

// Unfold has {a: b} or [a] written in block style once it changes, unless it holds a comment.
func (n *Node) Unfold() {
	if n != nil {
		n.Style &^= yaml.FlowStyle
	}
}

// Strings makes a sequence of strings, written on one line.
func Strings(texts ...string) *Node {
	n := List()
	n.Style = yaml.FlowStyle
	for _, text := range texts {
		n.Append(String(text))
	}
	return n
}

// Set gives key a value, in its place or else at the end.
func (n *Node) Set(key string, value *Node) { n.Put(F(key, value)) }

// Put sets fields, each in its place or else at the end.
func (n *Node) Put(fields ...Field) { n.putAt(-1, fields) }

// PutBefore is Put with new fields placed above the field next, if n has it.
func (n *Node) PutBefore(next string, fields ...Field) { n.putAt(n.index(next), fields) }

// PutAfter is Put with new fields placed below the field previous, if n has it.
func (n *Node) PutAfter(previous string, fields ...Field) {
	at := n.index(previous)
	if at >= 0 {
		at += 2
	}
	n.putAt(at, fields)
}

func (n *Node) putAt(at int, fields []Field) {
	if !n.IsMap() {
		return
	}
	if at < 0 {
		at = len(n.Content)
	}
	for _, f := range fields {
		if f.value == nil {
			continue
		}
		if i := n.index(f.key.Value); i >= 0 {
			n.Content[i+1] = f.value.YAML()
			continue
		}
		n.Content = slices.Insert(n.Content, at, f.key.YAML(), f.value.YAML())
		at += 2
	}
}

// Default sets key where it is absent or null, and reports whether it did.
func (n *Node) Default(key string, value *Node) bool {
	if !n.IsMap() || n.Get(key) != nil {
		return false
	}
	n.Set(key, value)
	return true
}

// Ensure returns the value at keys, making mappings where they are absent or null.
func (n *Node) Ensure(keys ...string) *Node {
	for _, key := range keys {
		if n.Get(key) == nil {
			n.Set(key, Map())
		}
		n = n.Get(key)
	}
	return n
}

// Take removes a field and returns it, to be put elsewhere with its comments.
func (n *Node) Take(key string) Field {
	i := n.index(key)
	if i < 0 {
		return Field{}
	}
	f := Field{(*Node)(n.Content[i]), (*Node)(n.Content[i+1])}
	n.Content = slices.Delete(n.Content, i, i+2)
	return f
}

// Delete removes fields and reports whether any was there.
func (n *Node) Delete(keys ...string) bool {
	return n.DeleteFields(func(key string, _ *Node) bool { return slices.Contains(keys, key) })
}

// DeleteFields removes the fields that unwanted picks, and reports whether it picked any.
func (n *Node) DeleteFields(unwanted func(key string, value *Node) bool) bool {
	if !n.IsMap() {
		return false
	}
	before := len(n.Content)
	kept := n.Content[:0]
	for i := 0; i < before; i += 2 {
		if key, value := n.Content[i], n.Content[i+1]; !unwanted(key.Value, (*Node)(value)) {
			kept = append(kept, key, value)
		}
	}
	n.Content = kept
	return len(kept) < before
}

// Rename gives a field another key in its place, replacing a field of that
// name, and reports whether the field was there.
func (n *Node) Rename(from, to string) bool {
	key := n.Key(from)
	if key != nil && from != to {
		n.Delete(to)
		key.Value = to
	}
	return key != nil
}

// Append adds items to a sequence.
func (n *Node) Append(items ...*Node) {
	if !n.IsList() {
		return
	}
	for _, item := range items {
		if item != nil {
			n.Content = append(n.Content, item.YAML())
		}
	}
}

// SetItems replaces a sequence's items.
func (n *Node) SetItems(items []*Node) {
	if n.IsList() {
		n.Content = nil
		n.Append(items...)
	}
}

// DeleteItems removes the items that unwanted picks, and reports whether it picked any.
func (n *Node) DeleteItems(unwanted func(*Node) bool) bool {
	if !n.IsList() {
		return false
	}
	before := len(n.Content)
	n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool { return unwanted((*Node)(item)) })
	return len(n.Content) < before
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	if n.Content != nil {
		clone.Content = make([]*yaml.Node, len(n.Content))
		for i, child := range n.Content {
			clone.Content[i] = (*Node)(child).Clone().YAML()
		}
	}
	return &clone
}

// Fresh returns a deep copy that remembers no place or style, to put into another document.
func (n *Node) Fresh() *Node {
	if n == nil {
		return nil
	}
	fresh := &Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		fresh.Content = append(fresh.Content, (*Node)(child).Fresh().YAML())
	}
	return fresh
}
