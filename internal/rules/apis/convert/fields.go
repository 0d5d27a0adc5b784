package convert

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// isUnset reports whether the server fills in its default for a value: it is
// absent, null, "", [] or {}.
func isUnset(n *tree.Node) bool {
	if n.IsScalar() {
		return n.Text() == ""
	}
	return n.Len() == 0
}

// firstKey returns the key of the first of these fields that parent has, or nil.
func firstKey(parent *tree.Node, keys ...string) *tree.Node {
	for key := range parent.Fields() {
		if slices.Contains(keys, key) {
			return parent.Key(key)
		}
	}
	return nil
}

// takeSet removes a field and returns it, unless its value is null.
func takeSet(parent *tree.Node, key string) tree.Field {
	if field := parent.Take(key); field.Value() != nil {
		return field
	}
	return tree.Field{}
}

// hoist replaces the mapping at key by its own fields.
func hoist(parent *tree.Node, key string) {
	inner := parent.Get(key)
	var keys []string
	for key := range inner.Fields() {
		keys = append(keys, key)
	}
	fields := make([]tree.Field, len(keys))
	for i, key := range keys {
		fields[i] = inner.Take(key)
	}
	parent.PutBefore(key, fields...)
	parent.Delete(key)
}

func annotations(root *tree.Node) *tree.Node { return root.Get("metadata", "annotations") }

func annotate(root *tree.Node, key, value string) {
	root.Ensure("metadata", "annotations").Set(key, tree.String(value))
}

// takeAnnotation removes an annotation, and the annotations once they are empty.
func takeAnnotation(root *tree.Node, key string) (found bool) {
	all := annotations(root)
	if found = all.Delete(key); found && all.Len() == 0 {
		root.Get("metadata").Delete("annotations")
	}
	return found
}
