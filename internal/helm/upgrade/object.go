package upgrade

import (
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ID names an object, whichever of Kubernetes' own APIs it is written in.
type ID struct {
	// Group is empty for Kubernetes' own kinds.
	Group, Kind, Namespace, Name string
}

// idOf takes namespace for an object that names none.
func idOf(ref engine.Ref, namespace string) ID {
	id := ID{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
	if !lifecycle.BuiltIn(ref.APIVersion, ref.Kind) {
		id.Group, _ = lifecycle.SplitAPIVersion(ref.APIVersion)
	}
	return id
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// is reports whether the object is of one of these built-in kinds.
func (id ID) is(kinds ...string) bool { return id.Group == "" && slices.Contains(kinds, id.Kind) }

// hasFixedPods reports whether the object's pod spec cannot change once it exists.
func (id ID) hasFixedPods() bool { return id.is("Job", "Pod") }

// object is an object of a manifest.
type object struct {
	ID
	apiVersion string
	// root leaves out the spec of a CRD that skimmed stands for.
	root    *tree.Node
	skimmed *manifest.Document
}

// whole returns all of the object, to read.
func (o *object) whole() *tree.Node {
	if o.skimmed != nil {
		if draft, err := o.skimmed.Parse(); err == nil { // else Helm tells of the fault
			o.root = draft.Root
		}
		o.skimmed = nil
	}
	return o.root
}

// objects are those of a manifest.
type objects struct {
	// inOrder and byID leave out the hooks, which Helm never patches.
	inOrder, hooks []*object
	byID           map[ID]*object
}

// rootOf is nil for an object that the manifest lacks.
func (m objects) rootOf(id ID) *tree.Node {
	if o := m.byID[id]; o != nil {
		return o.root
	}
	return nil
}

func (r Repairer) index(name string, stream []byte) (objects, error) {
	m := objects{byID: map[ID]*object{}}
	split, err := manifest.Split(name, stream, r.Options.Limits)
	if err != nil {
		return m, err
	}
	for _, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return m, err
		}
		roots, err := draft.Objects()
		if err != nil {
			return m, err
		}
		for _, root := range roots {
			meta := root.Get("metadata")
			ref := engine.Ref{APIVersion: root.Get("apiVersion").Text(), Kind: root.Get("kind").Text(), Namespace: meta.Get("namespace").Text(), Name: meta.Get("name").Text()}
			o := &object{ID: idOf(ref, r.Namespace), apiVersion: ref.APIVersion, root: root}
			if draft.Skimmed() {
				o.skimmed = document
			}
			if meta.Get("annotations", engine.HelmHookAnnotation) != nil {
				m.hooks = append(m.hooks, o)
			} else {
				m.inOrder, m.byID[o.ID] = append(m.inOrder, o), o
			}
		}
	}
	return m, nil
}
