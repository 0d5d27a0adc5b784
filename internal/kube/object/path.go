package object

import (
	"bytes"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// FieldPath is the path through some maps.
func FieldPath(names ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i] = fieldpath.PathElement{FieldName: &names[i]}
	}
	return path
}

// NodeAt follows a path, and returns what is there and what holds it. Either may be nil.
func NodeAt(root *tree.Node, path fieldpath.Path) (parent, node *tree.Node) {
	node = root
	for _, element := range path {
		if parent = node; element.FieldName != nil {
			node = parent.Get(*element.FieldName)
			continue
		}
		if element.Index != nil {
			if node = nil; *element.Index < len(parent.Items()) {
				node = parent.Item(*element.Index)
			}
			continue
		}
		items := parent.Items()
		node = nil
		if i := slices.IndexFunc(items, func(item *tree.Node) bool { return isElement(item, element) }); i >= 0 {
			node = items[i]
		}
	}
	return parent, node
}

func isElement(item *tree.Node, element fieldpath.PathElement) bool {
	equal := func(n *tree.Node, v value.Value) bool {
		text, err := value.ToJSON(v)
		return err == nil && bytes.Equal(text, n.JSON()) || v.IsString() && v.AsString() == n.Text()
	}
	if element.Value != nil {
		return equal(item, *element.Value)
	}
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		if item.Get(key.Name) == nil && key.Name == "protocol" { // the one key with a default
			return !equal(tree.String("TCP"), key.Value)
		}
		return !equal(item.Get(key.Name), key.Value)
	})
}

// Omit removes what is at a path.
func Omit(root *tree.Node, path fieldpath.Path) {
	parent, node := NodeAt(root, path)
	parent.DeleteFields(func(_ string, value *tree.Node) bool { return value == node })
	parent.DeleteItems(func(item *tree.Node) bool { return item == node })
}

// SetAt puts a value at a path, and makes the maps on the way. A list's entry that is not there is appended.
func SetAt(root *tree.Node, path fieldpath.Path, node *tree.Node) {
	parent, old := NodeAt(root, path)
	name := path[len(path)-1].FieldName
	if parent == nil && name != nil && len(path) > 1 && path[len(path)-2].FieldName != nil {
		parent = tree.Map()
		SetAt(root, path[:len(path)-1], parent)
	}
	if name != nil && parent.IsMap() {
		parent.Set(*name, node)
	} else if parent.IsList() && old == nil {
		parent.Append(node)
	}
}
