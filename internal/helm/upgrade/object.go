package upgrade

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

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
	ref        engine.Ref
	// source is its template, and events are a hook's.
	source string
	events []string
	// root leaves out the spec of a CRD that skimmed stands for.
	root    *tree.Node
	skimmed *manifest.Document
}

// whole returns all of the object, to read.
func (o *object) whole() *tree.Node {
	if o.skimmed != nil {
		if draft, err := o.skimmed.Parse(); err == nil { // else Helm tells of the fault
			o.root = draft.Root
			o.root.Get("metadata", "annotations").Delete(engine.Helm4SourceAnnotation)
		}
		o.skimmed = nil
	}
	return o.root
}

func (o *object) groupKind() lifecycle.GroupKind {
	group, _ := lifecycle.SplitAPIVersion(o.apiVersion)
	return lifecycle.GroupKind{Group: group, Kind: o.Kind}
}

func (o *object) version() string {
	_, version := lifecycle.SplitAPIVersion(o.apiVersion)
	return version
}

// sameAs reports whether two manifests say the same of an object. It parses no CRD whose text shows that.
func (o *object) sameAs(other *object) bool {
	if o.skimmed != nil && other.skimmed != nil && bytes.Equal(o.skimmed.Text(), other.skimmed.Text()) {
		return true
	}
	return o.whole().Essence(emptyAnnotations) == other.whole().Essence(emptyAnnotations)
}

// emptyAnnotations are what is left where Helm 4 had noted the template.
var emptyAnnotations = tree.Defaults{"annotations": tree.Map()}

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
			o := &object{ID: idOf(ref, r.Namespace), apiVersion: ref.APIVersion, ref: ref, root: root}
			o.source = cmp.Or(meta.Get("annotations", engine.Helm4SourceAnnotation).Text(), document.Source())
			meta.Get("annotations").Delete(engine.Helm4SourceAnnotation)
			if draft.Skimmed() {
				o.skimmed = document
			}
			if events := meta.Get("annotations", engine.HelmHookAnnotation); events != nil {
				o.events = strings.Split(strings.ToLower(strings.ReplaceAll(events.Text(), " ", "")), ",")
				m.hooks = append(m.hooks, o)
			} else {
				m.inOrder, m.byID[o.ID] = append(m.inOrder, o), o
			}
		}
	}
	return m, nil
}
