// Package syncoptions reads and edits the options by which Argo CD syncs one object.
package syncoptions

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Annotation holds the options.
const Annotation = "argocd.argoproj.io/sync-options"

// The options that take the place of client-side apply.
const (
	ServerSideApply = "ServerSideApply=true"
	Replace         = "Replace=true"
)

// Of returns an object's options.
func Of(root *tree.Node) []string { return CommaList(root.Get("metadata", "annotations", Annotation)) }

// CommaList returns the items of an annotation.
func CommaList(annotation *tree.Node) []string {
	var items []string
	for item := range strings.SplitSeq(annotation.Text(), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Add gives an object an option. It is false where the annotations are malformed.
func Add(root *tree.Node, option string) bool {
	if given := root.Get("metadata", "annotations", Annotation); given.IsScalar() {
		options := strings.TrimRight(given.Text(), ", \n")
		if options != "" {
			options += ","
		}
		given.SetText(options + option)
		return true
	}
	return root.Ensure("metadata", "annotations").Default(Annotation, tree.String(option))
}

// Remove takes an option from an object, and the annotation with the last one.
func Remove(root *tree.Node, option string) {
	if others := slices.DeleteFunc(Of(root), func(given string) bool { return given == option }); len(others) > 0 {
		root.Get("metadata", "annotations", Annotation).SetText(strings.Join(others, ","))
	} else {
		root.Get("metadata", "annotations").Delete(Annotation)
	}
}
