package upgrade

import (
	"bytes"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// fieldSet reads an entry of managedFields. One that cannot be read owns nothing.
func fieldSet(entry *tree.Node) *fieldpath.Set {
	set := fieldpath.NewSet()
	if set.FromJSON(bytes.NewReader(entry.Get("fieldsV1").JSON())) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// withFieldSet returns a copy of an entry that owns other fields.
func withFieldSet(entry *tree.Node, set *fieldpath.Set) *tree.Node {
	text, _ := set.ToJSON() // it writes to memory
	fields, err := manifest.Open("a field set", text)
	if err != nil {
		return entry
	}
	entry = entry.Clone()
	entry.Set("fieldsV1", fields.Root)
	return entry
}

// ownsAt reports whether an entry of managedFields owns a field, or any below it.
func ownsAt(entry *tree.Node, path fieldpath.Path) bool {
	set := fieldSet(entry)
	return !set.RecursiveDifference(fieldpath.NewSet(path)).Equals(set)
}

// releasing returns the managers of an object, with a field and all below it taken from some.
func releasing(path fieldpath.Path, from func(entry *tree.Node) bool) func(*live) []*tree.Node {
	return func(now *live) []*tree.Node {
		managers := now.managers()
		for i, entry := range managers {
			if from(entry) {
				managers[i] = withFieldSet(entry, fieldSet(entry).RecursiveDifference(fieldpath.NewSet(path)))
			}
		}
		return managers
	}
}

func fieldPath(names ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i] = fieldpath.PathElement{FieldName: &names[i]}
	}
	return path
}

// nodeAt follows a path, and returns what is there and what holds it. Either may be nil.
func nodeAt(root *tree.Node, path fieldpath.Path) (parent, node *tree.Node) {
	node = root
	for _, element := range path {
		if parent = node; element.FieldName != nil {
			node = parent.Get(*element.FieldName)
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

// omit removes what is at a path.
func omit(root *tree.Node, path fieldpath.Path) {
	parent, node := nodeAt(root, path)
	parent.DeleteFields(func(_ string, value *tree.Node) bool { return value == node })
	parent.DeleteItems(func(item *tree.Node) bool { return item == node })
}

// insert undoes omit.
func insert(root *tree.Node, path fieldpath.Path, node *tree.Node) {
	parent, _ := nodeAt(root, path)
	if name := path[len(path)-1].FieldName; name != nil && parent.IsMap() {
		parent.Set(*name, node)
	} else if parent.IsList() {
		parent.Append(node)
	}
}
