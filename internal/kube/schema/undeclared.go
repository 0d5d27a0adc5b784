package schema

import (
	"cmp"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Undeclared is a field that a release does not declare.
type Undeclared struct {
	Parent, Key *tree.Node
	// Path holds keys and names, but no value.
	Path string
	// InSelector is true for a field of a label selector.
	InSelector bool

	// Releases are those that do declare it, if any do.
	Releases lifecycle.Span
	// Failing that, OlderVersion or NewerVersion is an apiVersion of the kind that does.
	OlderVersion, NewerVersion string
	// Failing that, Hint may name a field that is spelt much like it.
	Hint string
}

// UndeclaredFields searches an object. It finds nothing in one whose kind the
// release does not have built in, and nothing inside a free-form field.
func UndeclaredFields(root *tree.Node, apiVersion, kind string, minor int) []Undeclared {
	minor = min(max(minor, lifecycle.Oldest), lifecycle.Newest)
	exists, _ := lifecycle.Exists(apiVersion, kind)
	if !exists.Contains(minor) {
		return nil
	}
	var found []Undeclared
	w := walker{apiVersion: apiVersion, kind: kind, minor: minor}
	w.undeclared = func(parent *tree.Node, parentType *valueType, key, _ *tree.Node, _ *valueType) {
		u := Undeclared{Parent: parent, Key: key, Path: w.describe(len(w.path)), InSelector: parentType.name == "meta.v1.LabelSelector"}
		if eras := parentType.fields()[key.Value]; len(eras) > 0 {
			u.Releases = lifecycle.Span{First: eras[0].releases.First, Last: eras[len(eras)-1].releases.Last}
			found = append(found, u)
			return
		}
		for version := range w.inOtherVersions {
			if theirs, _ := lifecycle.Exists(version, kind); theirs.First < exists.First {
				u.OlderVersion = cmp.Or(u.OlderVersion, version)
			} else {
				u.NewerVersion = cmp.Or(u.NewerVersion, version)
			}
		}
		u.Hint = suggest.Hint(key.Value, parentType.fieldNames(minor))
		// Here a stray key may be part of a value that lost its quotes or its indentation.
		if parentType.name == "core.v1.Secret" || parentType.name == "core.v1.EnvVar" {
			u.Path = "a field of " + cmp.Or(w.describe(len(w.path)-1), "the Secret")
		}
		found = append(found, u)
	}
	w.walkFrom(root, typeOfKind(apiVersion, kind))
	return found
}
