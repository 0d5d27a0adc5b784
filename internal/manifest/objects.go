package manifest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Objects returns the document's Kubernetes objects: itself, or the items of a List.
func (d *Draft) Objects() ([]*tree.Node, error) {
	if d.Root == nil || d.Root.IsMap() && d.Root.Len() == 0 {
		return nil, nil
	}
	return d.appendObjects(nil, d.Root)
}

func (d *Draft) appendObjects(objects []*tree.Node, n *tree.Node) ([]*tree.Node, error) {
	if !isList(n) {
		return append(objects, n), d.checkObject(n)
	}
	// The server leaves these out of the items of a typed list, such as a PodList.
	if kind := strings.TrimSuffix(n.Get("kind").Text(), "List"); kind != "" {
		for _, item := range n.All("items[]") {
			if item.IsMap() && item.Get("kind") == nil && item.Get("apiVersion") == nil {
				item.PutBefore("metadata", tree.F("apiVersion", tree.String(n.Get("apiVersion").Text())), tree.F("kind", tree.String(kind)))
			}
		}
	}
	for _, item := range n.All("items[]") {
		var err error
		if objects, err = d.appendObjects(objects, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// isList tells a list from a custom resource whose kind ends in "List".
func isList(n *tree.Node) bool {
	kind := n.Get("kind").Text()
	return kind == "List" || strings.HasSuffix(kind, "List") && n.Get("items").IsList()
}

func (d *Draft) checkObject(n *tree.Node) error {
	var cause string
	switch {
	case !n.IsMap():
		cause = "it is no mapping"
	case n.Get("kind").Text() == "":
		cause = "it has no kind; is the stream truncated?"
	case n.Get("apiVersion").Text() == "":
		cause = "it has no apiVersion"
	default:
		return nil
	}
	at := max(offset(n.YAML()), 0)
	if bytes.HasPrefix(d.text[at:], []byte("```")) {
		cause = "it is a Markdown fence"
	}
	return d.document.errorAt(at, "not a Kubernetes object: "+cause)
}

// RemoveItems takes objects out of the List that the document is.
func (d *Draft) RemoveItems(unwanted func(*tree.Node) bool) { removeItems(d.Root, unwanted) }

func removeItems(list *tree.Node, unwanted func(*tree.Node) bool) {
	if isList(list) {
		list.Get("items").DeleteItems(unwanted)
		for _, item := range list.All("items[]") {
			removeItems(item, unwanted)
		}
	}
}

// RetypeList makes a typed list a plain List, where an item has left its API.
func (d *Draft) RetypeList() {
	kind, apiVersion := d.Root.Get("kind"), d.Root.Get("apiVersion")
	if !isList(d.Root) || kind.Text() == "List" || kind.Text() == "ResourceList" {
		return
	}
	if slices.ContainsFunc(d.Root.All("items[].apiVersion"), func(n *tree.Node) bool { return !tree.Equal(n, apiVersion) }) {
		apiVersion.SetText("v1")
		kind.SetText("List")
	}
}

// IsV1CRD reports whether an object is one of which Skim may leave out the spec.
func IsV1CRD(n *tree.Node) bool {
	return n.Get("kind").Text() == "CustomResourceDefinition" && n.Get("apiVersion").Text() == "apiextensions.k8s.io/v1"
}
