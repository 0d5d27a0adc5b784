package object

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Set is the objects of a manifest, in order. The zero value is empty.
type Set struct {
	// Resources leaves out the Hooks, which Helm never patches.
	Resources, Hooks []*Object

	byID map[ID]*Object
}

// Get returns a resource, or nil.
func (s Set) Get(id ID) *Object { return s.byID[id] }

// RootOf is nil for a resource that the manifest lacks.
func (s Set) RootOf(id ID) *tree.Node {
	if o := s.byID[id]; o != nil {
		return o.Root
	}
	return nil
}

// All returns the resources, and then the hooks.
func (s Set) All() []*Object { return slices.Concat(s.Resources, s.Hooks) }

// Parser reads the manifests of one release.
type Parser struct {
	// Namespace is for objects that name none.
	Namespace string
	Limits    manifest.Limits
}

// Parse reads a file. An object that names no template gets the file's Source.
func (p Parser) Parse(file engine.File) (Set, error) {
	set := Set{byID: map[ID]*Object{}}
	split, err := manifest.Split(file.Name, file.Text, p.Limits)
	if err != nil {
		return set, err
	}
	for _, document := range split.Documents {
		draft, err := document.Skim()
		if err != nil {
			return set, err
		}
		objects, err := p.objectsOf(document, draft)
		if err != nil {
			return set, err
		}
		for _, o := range objects {
			o.Source = cmp.Or(file.Source, o.Source)
			o.Root.Get("metadata", "annotations").Delete(engine.Helm4SourceAnnotation)
			if draft.Skimmed() {
				o.text, o.whole = document.Text(), sync.OnceValue(func() *tree.Node { return parseWhole(document, o.Root) })
			}
			if o.Events != nil {
				set.Hooks = append(set.Hooks, o)
			} else {
				set.Resources, set.byID[o.ID] = append(set.Resources, o), o
			}
		}
	}
	return set, nil
}

func parseWhole(document *manifest.Document, skimmed *tree.Node) *tree.Node {
	draft, err := document.Parse()
	if err != nil {
		return skimmed // Helm tells of the fault
	}
	draft.Root.Get("metadata", "annotations").Delete(engine.Helm4SourceAnnotation)
	return draft.Root
}

func (p Parser) objectsOf(document *manifest.Document, draft *manifest.Draft) ([]*Object, error) {
	roots, err := draft.Objects()
	objects := make([]*Object, len(roots))
	for i, root := range roots {
		o := &Object{Ref: refOf(root), Root: root, Listed: root != draft.Root, KeptOnUninstall: isKept(draft.Root)}
		o.ID, o.Source = IDOf(o.Ref, p.Namespace), cmp.Or(o.Annotation(engine.Helm4SourceAnnotation), document.Source())
		if events := root.Get("metadata", "annotations", engine.HelmHookAnnotation); events != nil {
			o.Events = strings.Split(strings.ToLower(strings.ReplaceAll(events.Text(), " ", "")), ",")
		}
		objects[i] = o
	}
	return objects, err
}

// Rewrite returns a file's text with the edits that keep makes to each object's Root, and without the
// objects for which it is false. All other bytes stay.
func (p Parser) Rewrite(file engine.File, keep func(*Object) bool) ([]byte, error) {
	split, err := manifest.Split(file.Name, file.Text, p.Limits)
	if err != nil {
		return nil, err
	}
	for _, document := range split.Documents {
		draft, err := document.Parse()
		if err != nil {
			return nil, err
		}
		objects, err := p.objectsOf(document, draft)
		if err != nil {
			return nil, err
		}
		before, dropped := draft.Root.Clone(), map[*tree.Node]bool{}
		for _, o := range objects {
			dropped[o.Root] = !keep(o)
		}
		if dropped[draft.Root] {
			document.Drop()
			continue
		}
		draft.RemoveItems(func(item *tree.Node) bool { return dropped[item] })
		if draft.Borrows() || before.Fingerprint() != draft.Root.Fingerprint() {
			if err := draft.Commit(); err != nil {
				return nil, err
			}
		}
	}
	if !split.Changed() {
		return file.Text, nil
	}
	return split.Bytes(), nil
}
