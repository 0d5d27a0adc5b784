// Package live keeps an upgrade from losing what was listed twice.
//
// Helm's patch names a list's entries by key. When one of two entries with the
// same key goes, the patch deletes that key, and so both:
// https://github.com/kubernetes/kubernetes/issues/58477
package live

import (
	"cmp"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/transforms"
)

// ID names an object, whichever of Kubernetes' own APIs it is written in.
type ID struct {
	// Group is empty for Kubernetes' own.
	Group, Kind, Namespace, Name string
}

func newID(apiVersion, kind, namespace, name string) ID {
	group, _, _ := strings.Cut(apiVersion, "/")
	if !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") {
		group = ""
	}
	return ID{Group: group, Kind: kind, Namespace: namespace, Name: name}
}

// Of returns the object that a finding is about. namespace is for one that names none.
func Of(finding transforms.Finding, namespace string) ID {
	return newID(finding.APIVersion, finding.Kind, cmp.Or(finding.Namespace, namespace), finding.Name)
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// Frozen reports whether the object's pod spec cannot change once it exists.
func (id ID) Frozen() bool { return id.Group == "" && (id.Kind == "Job" || id.Kind == "Pod") }

// Object is an object of a stream.
type Object struct {
	APIVersion string
	Root       *tree.Node
	// Document is the index of its document in the stream.
	Document int
}

// Index returns a stream's objects, but not its hooks, which Helm never patches.
// namespace is for those that name none.
func Index(split *manifest.Stream, namespace string) (map[ID]Object, error) {
	objects := map[ID]Object{}
	for i, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return nil, err
		}
		roots, err := draft.Objects()
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			apiVersion, meta := root.Get("apiVersion").Text(), root.Get("metadata")
			if meta.Get("annotations", "helm.sh/hook") == nil {
				id := newID(apiVersion, root.Get("kind").Text(), cmp.Or(meta.Get("namespace").Text(), namespace), meta.Get("name").Text())
				objects[id] = Object{APIVersion: apiVersion, Root: root, Document: i}
			}
		}
	}
	return objects, nil
}
