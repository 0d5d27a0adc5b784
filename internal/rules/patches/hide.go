package patches

import (
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// hiddenValues are kept from the merge, which would drop their nulls and the items
// of their lists that repeat a key, though the patch says nothing of them.
type hiddenValues []*tree.Node

const hiddenTag, lentMark = "!hidden", "# lent"

// hide puts a placeholder for each map, list and null of n that is not named by
// the parts of the patch that may merge with n.
func (h *hiddenValues) hide(n *tree.Node, patches []*tree.Node) {
	if n.IsList() {
		h.hideInItems(n, patches)
	}
	for i := 0; n.IsMap() && i < len(n.Content); i += 2 {
		key, value := n.Content[i].Value, (*tree.Node)(n.Content[i+1])
		var below []*tree.Node
		for _, patch := range patches {
			if patch.Key(key) != nil {
				below = append(below, patch.Get(key))
			}
		}
		if len(below) > 0 {
			h.hide(value, below)
		} else if !value.IsScalar() {
			n.Content[i+1] = &yaml.Node{Kind: yaml.ScalarNode, Tag: hiddenTag, Value: strconv.Itoa(len(*h))}
			*h = append(*h, value)
		}
	}
}

func (h *hiddenValues) hideInItems(list *tree.Node, patches []*tree.Node) {
	var patchItems []*tree.Node
	for _, patch := range patches {
		patchItems = append(patchItems, patch.Items()...)
	}
	lendProtocols(list)
	for _, item := range list.Items() {
		h.hide(item, slices.DeleteFunc(slices.Clone(patchItems), func(patch *tree.Node) bool {
			return patch.Get("name") != nil && item.Get("name") != nil && patch.Get("name").Text() != item.Get("name").Text()
		}))
	}
}

// lendProtocols keeps the merge from taking a port with no protocol and its UDP twin for one.
func lendProtocols(list *tree.Node) {
	number := func(item *tree.Node) string { return item.Get("containerPort").Text() + item.Get("port").Text() }
	stated := map[string]bool{}
	for _, item := range list.Items() {
		stated[number(item)] = stated[number(item)] || item.Get("protocol") != nil
	}
	for _, item := range list.Items() {
		if number(item) != "" && stated[number(item)] && item.Key("protocol") == nil {
			item.Set("protocol", tree.String("TCP"))
			item.Get("protocol").LineComment = lentMark
		}
	}
}

func (h *hiddenValues) restore(result *tree.Node) {
	result.Walk(func(n *tree.Node) {
		if protocol := n.Get("protocol"); protocol.Text() == "TCP" && protocol.LineComment == lentMark {
			n.Delete("protocol")
		}
		if i, err := strconv.Atoi(n.Value); n.Tag == hiddenTag && err == nil && i < len(*h) {
			*n = *(*h)[i]
		}
	})
}
