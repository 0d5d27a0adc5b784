package patches

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Patch is an entry of kustomize's patches.
type Patch struct {
	// Patch is the text of strategic merge patches, or of a JSON patch.
	Patch string
	// Path is the file that the text is from, if it is from one.
	Path string
	// Target may be nil for strategic merge patches, which then name their own objects.
	Target                           *Target
	AllowNameChange, AllowKindChange bool
	Scope
}

// step is one document of a patch, with what it is for.
type step struct {
	selector selector
	// edit returns what an object becomes, or nil where it is deleted. It leaves root as it is.
	edit func(root *tree.Node) (*tree.Node, error)
}

// Validate refuses what could apply to no stream. Its errors quote nothing of the patch's values.
func (p Patch) Validate() error {
	_, err := p.steps()
	return err
}

func (p Patch) mayReachCRDs() bool {
	const kind = "CustomResourceDefinition"
	if p.Target == nil {
		return strings.Contains(p.Patch, kind)
	}
	return p.Target.mayMatchKind(kind)
}

func (p Patch) steps() ([]step, error) {
	documents, err := p.documents()
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the patch is empty")
	case len(documents) > 1 && p.Target != nil:
		return nil, errors.New("a patch with a target holds one document: give each an entry of its own")
	}
	steps := make([]step, len(documents))
	for i, document := range documents {
		if steps[i], err = p.step(document); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (p Patch) documents() ([]*tree.Node, error) {
	name := p.Path
	if name == "" {
		name = "the patch"
	}
	stream, err := manifest.Split(name, []byte(p.Patch), manifest.Limits{})
	if err != nil {
		return nil, errors.New(err.Error()) // its line is not one of the config file
	}
	var documents []*tree.Node
	for _, text := range stream.Documents {
		draft, err := text.Parse()
		if err != nil {
			return nil, errors.New(err.Error())
		}
		if repeated := draft.RepeatedKeys(); len(repeated) > 0 {
			return nil, fmt.Errorf("%s:%d: a key is repeated: keep one", name, draft.Line(repeated[0].Key))
		}
		root := draft.Root
		if root.IsMap() {
			if root, err = readAsKustomize(text.Text()); err != nil {
				return nil, fmt.Errorf("%s:%d: kustomize cannot read this YAML", name, text.Line())
			}
		}
		if root.Get("kind").Text() == "List" {
			documents = append(documents, root.All("items[]")...)
		} else if root != nil {
			documents = append(documents, root)
		}
	}
	return documents, nil
}

func (p Patch) step(document *tree.Node) (s step, err error) {
	switch {
	case document.IsList() && p.Target == nil:
		return s, errors.New("a JSON patch needs a target")
	case document.IsList():
		s.edit, err = jsonPatch(document)
	case document.IsMap():
		s.edit = strategicMerge{document, p.AllowNameChange, p.AllowKindChange}.edit
	default:
		return s, errors.New("the patch is neither a mapping, to merge, nor a list of JSON patch operations")
	}
	if err != nil {
		return s, err
	}
	if p.Target != nil {
		s.selector, err = p.Target.selector()
	} else {
		s.selector, err = ownSelector(document)
	}
	return s, err
}

func (p Patch) applyTo(e *entry, deleted map[*engine.Object]bool) {
	steps, err := p.steps()
	if err != nil {
		e.Unmatched(engine.Ref{}, e.label+": "+err.Error())
		return
	}
	for i, s := range steps {
		e := *e
		if len(steps) > 1 { // each document has to find its own object
			e.Entry, e.label = e.Part(i), fmt.Sprintf("document %d of %s", i+1, e.label)
		}
		matched := false
		for _, o := range e.objects {
			if !deleted[o] && s.selector.matches(o) {
				matched, deleted[o] = true, s.applyTo(&e, o)
			}
		}
		if !matched {
			e.unmatched(s.selector.sought, nearMisses(e.pass, s.selector.sought))
		}
	}
}

// applyTo reports whether it deleted o.
func (s step) applyTo(e *entry, o *engine.Object) bool {
	root := o.Root()
	result, err := s.try(root)
	switch {
	case err != nil:
		e.failed(o, err)
		return false
	case result == nil:
		e.Deleted(o, e.label+" deleted it", e.label+" would delete the last object, and an empty stream deletes a whole release: uninstall it instead")
		return true
	}
	keepToolAnnotations(root, result)
	message := e.label
	switch was, now := refOf(root), refOf(result); {
	case was.Name != now.Name:
		e.renamed[o] = e
		message += fmt.Sprintf(" renamed it to %s; a host name, an argument or a custom resource's own field that names it needs a patch of its own", now.Name)
	case was.Kind != now.Kind:
		e.renamed[o] = e
	case tree.Equal(root, result):
		message += " found nothing left to change"
	}
	graft(root, result)
	e.Applied(o, message)
	return false
}

func (s step) try(root *tree.Node) (result *tree.Node, err error) {
	defer func() {
		if recover() != nil { // both libraries trust the shape of their input
			result, err = nil, errors.New("the patch does not fit the object's shape")
		}
	}()
	if result, err = s.edit(root); err != nil || result == nil {
		return nil, err
	}
	for _, path := range []string{"apiVersion", "kind", "metadata.name"} {
		if now := result.All(path); len(root.All(path)) > 0 && (len(now) == 0 || now[0].Text() == "") {
			return nil, errors.New("it would leave the object with no " + path)
		}
	}
	return result, nil
}

// keepToolAnnotations puts back the notes by which Helm 4 and kustomize know an
// object when it returns to them.
func keepToolAnnotations(root, result *tree.Node) {
	for key, value := range root.Get("metadata", "annotations").Fields() {
		if engine.IsToolAnnotation(key) {
			result.Ensure("metadata", "annotations").Default(key, value)
		}
	}
}
