package crd

import (
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Field is a field of an object that its schema does not declare.
type Field struct {
	Parent, Key *tree.Node
	// Path holds keys and indexes, but no value.
	Path string
	// Hint may name a declared field that is spelt much like it.
	Hint string
}

// Pruned returns the fields of an object that the server would drop, or under
// strict validation refuse. Of those that lie within each other, it has the outermost.
func (s *Schema) Pruned(object *tree.Node) []Field { return s.pruned(object, nil, false, nil) }

// inKeptList says that n is an item of a list that preserves unknown fields.
func (s *Schema) pruned(n *tree.Node, path Path, inKeptList bool, found []Field) []Field {
	if s == nil {
		return found
	}
	keeps := inKeptList || s.get(preserveUnknownFields).IsTrue()
	for i, item := range n.Items() {
		found = s.Items().pruned(item, path.item(i), keeps, found)
	}
	if kind := s.get("type").Text(); kind != "object" && kind != "" {
		return found // a mapping here is of the wrong type, which is another fault
	}
	for key, value := range n.Fields() {
		switch field := s.field(key); {
		case s.isStandard(key):
		case field != nil:
			found = field.pruned(value, path.field(key), false, found)
		case !keeps && !s.get("additionalProperties").IsTrue():
			found = append(found, Field{n, n.Key(key), describe(path, key), s.hint(key)})
		}
	}
	return found
}

// describe leaves out a stray key of an env entry, which may be part of a value that lost its quotes.
func describe(parent Path, key string) string {
	if len(parent) > 1 && parent[len(parent)-2] == ".env" {
		return "a field of " + parent.String()
	}
	return parent.field(key).String()
}

func (s *Schema) hint(key string) string {
	var names []string
	for name := range s.get("properties").Fields() {
		names = append(names, name)
	}
	return suggest.Hint(key, names)
}
