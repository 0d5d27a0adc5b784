package patches

import (
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// graft returns a tree that means what want does. It is have, edited, wherever
// that can be: a node that stays keeps its bytes and its comments.
func graft(have, want *tree.Node) *tree.Node {
	switch {
	case have != nil && tree.Equal(have, want):
	case have.IsMap() && want.IsMap():
		graftFields(have, want)
	case have.IsList() && want.IsList():
		graftItems(have, want)
	case have.IsString() && want.IsString() && have.Style&yaml.FoldedStyle == 0: // Helm 4 would harm a folded text
		have.SetText(want.Value)
	default:
		return fresh(want)
	}
	return have
}

func graftFields(have, want *tree.Node) {
	wanted := make(map[string]*tree.Node, want.Len())
	for key, value := range want.Fields() {
		wanted[key] = value
	}
	have.DeleteFields(func(key string, _ *tree.Node) bool { return wanted[key] == nil })
	for i := 0; i < len(have.Content); i += 2 {
		key := have.Content[i].Value
		have.Content[i+1] = graft((*tree.Node)(have.Content[i+1]), wanted[key]).YAML()
		delete(wanted, key)
	}
	for key, value := range want.Fields() {
		if wanted[key] != nil {
			have.Content = append(have.Content, tree.String(key).YAML(), fresh(value).YAML())
		}
	}
}

// graftItems pairs the items that are equal, and then, in order, those of one name or of none.
func graftItems(have, want *tree.Node) {
	old, wanted := have.Items(), want.Items()
	items := make([]*tree.Node, len(wanted))
	for _, keyOf := range []func(*tree.Node) string{
		(*tree.Node).Fingerprint,
		func(item *tree.Node) string { return item.Get("name").Text() },
	} {
		free := map[string][]int{}
		for i, item := range old {
			if item != nil {
				key := keyOf(item)
				free[key] = append(free[key], i)
			}
		}
		for i, item := range wanted {
			if key := keyOf(item); items[i] == nil && len(free[key]) > 0 {
				at := free[key][0]
				items[i], old[at], free[key] = graft(old[at], item), nil, free[key][1:]
			}
		}
	}
	for i, item := range wanted {
		if items[i] == nil {
			items[i] = fresh(item)
		}
	}
	have.SetItems(items)
}

// fresh copies a tree without its places, which are those of another text.
func fresh(n *tree.Node) *tree.Node {
	if n.IsNull() {
		return tree.Null()
	}
	copied := &tree.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, fresh((*tree.Node)(child)).YAML())
	}
	return copied
}
