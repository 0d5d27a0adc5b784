// Package syncoptions reads and adds to the options by which Argo CD syncs one object.
package syncoptions

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const annotation = "argocd.argoproj.io/sync-options"

// The options that take the place of client-side apply.
const (
	ServerSideApply = "ServerSideApply=true"
	Replace         = "Replace=true"
)

// Of returns an object's options.
func Of(root *tree.Node) []string { return CommaList(root.Get("metadata", "annotations", annotation)) }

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
	if given := root.Get("metadata", "annotations", annotation); given.IsScalar() {
		options := strings.TrimRight(given.Text(), ", \n")
		if options != "" {
			options += ","
		}
		given.SetText(options + option)
		return true
	}
	return root.Ensure("metadata", "annotations").Default(annotation, tree.String(option))
}
