package check

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// guardBases returns, by real path, why a file must stay as it is. A base is
// edited only if each overlay of it, built and then repaired, gives the same
// objects as before.
func (c *checker) guardBases(ctx context.Context, inputs []input) map[string]string {
	edits, bases := map[string][]byte{}, map[*overlay][]string{}
	for _, in := range inputs {
		if in.chart || in.path == Stdin {
			continue
		}
		path := realPath(in.path)
		overlays := c.usage.overlaysOf(path)
		if len(overlays) == 0 {
			continue
		}
		if repaired := c.repairedBase(in); repaired != nil {
			edits[path] = repaired
			for _, o := range overlays {
				bases[o] = append(bases[o], path)
			}
		}
	}
	held := map[string]string{}
	// A file that one overlay holds back changes what the others build.
	for count := -1; count != len(held); {
		count = len(held)
		for _, o := range c.usage.overlays {
			pending := slices.DeleteFunc(slices.Clone(bases[o]), func(path string) bool { return held[path] != "" })
			if len(pending) > 0 && !o.component {
				maps.Copy(held, c.inTheWayOf(ctx, o, pending, edits))
			}
		}
	}
	return held
}

// repairedBase returns a manifest file as --fix would write it, or nil if that is as it is.
func (c *checker) repairedBase(in input) []byte {
	if kustomize.IsFile(in.path) || c.usage.of(in.path) != asManifest {
		return nil
	}
	data, err := c.read(in)
	if err != nil || c.whyNotToEdit(data) != "" || c.hasPatchDirective(data) {
		return nil
	}
	if result, err := c.engine.Repair(engine.Policy{Partial: true}, engine.File{Text: data}); err == nil && !bytes.Equal(data, result.Stream) {
		return result.Stream
	}
	return nil
}

// inTheWayOf returns those of an overlay's bases that cannot be edited, each with the reason.
func (c *checker) inTheWayOf(ctx context.Context, o *overlay, bases []string, edits map[string][]byte) map[string]string {
	deployed := func(edited []string) (*deployment, error) {
		texts := map[string][]byte{}
		for _, path := range edited {
			texts[path] = edits[path]
		}
		built, _, err := c.build(ctx, o, texts)
		if err != nil {
			return nil, err
		}
		result, err := c.engine.Repair(engine.Policy{Partial: true, MayEmpty: true}, engine.File{Name: "its output", Text: built.Stream})
		if err != nil {
			return nil, err
		}
		return &deployment{objects: objectsOf(result.Stream, c.limits()), findings: result.Findings}, nil
	}
	held, name := map[string]string{}, "the overlay "+patchPath(input{path: o.file})
	const wayOut = ": change that overlay together with this file, or repair kustomize's output instead"
	var accepted []string
	before, errBefore := deployed(nil)
	after, errAfter := deployed(bases)
	switch {
	case errBefore != nil && errAfter != nil:
		if !o.plain {
			for _, path := range bases {
				held[path] = fmt.Sprintf("%s cannot be built to try the repair (%v)%s", name, errBefore, wayOut)
			}
		}
		return held
	case errBefore != nil:
		// It is written for repaired bases already. The edits that it needs are the starting point.
		accepted, before = bases, after
		for _, path := range bases {
			fewer := slices.DeleteFunc(slices.Clone(accepted), func(other string) bool { return other == path })
			if built, err := deployed(fewer); err == nil {
				accepted, before = fewer, built
			}
		}
	}
	if errAfter == nil && before.harmIn(after) == "" {
		return nil
	}
	for _, path := range bases {
		if slices.Contains(accepted, path) {
			continue
		}
		more := append(slices.Clone(accepted), path)
		if built, err := deployed(more); err != nil {
			held[path] = name + " would no longer build" + wayOut
		} else if harm := before.harmIn(built); harm != "" {
			held[path] = name + " would then " + harm + wayOut
		} else {
			accepted = more
		}
	}
	return held
}

// deployment is an overlay's output once it is repaired, and what that took.
type deployment struct {
	objects  []*tree.Node
	findings []engine.Finding
}

// harmIn says how another is different, or has a new fault that only the filter would mend. Else it is empty.
func (d *deployment) harmIn(other *deployment) string {
	if object := firstDifferent(d.objects, other.objects); object != "" {
		return "give another " + object
	}
	for _, f := range other.findings {
		if !slices.ContainsFunc(d.findings, func(old engine.Finding) bool { return old.Rule == f.Rule && old.Kind == f.Kind && old.Name == f.Name }) {
			return fmt.Sprintf("give %s/%s a new %s finding", f.Kind, f.Name, f.Rule)
		}
	}
	return ""
}

// firstDifferent names an object that the two do not hold alike, or is empty.
func firstDifferent(a, b []*tree.Node) string {
	surplus := map[string]int{}
	for _, object := range a {
		surplus[object.Fingerprint()]++
	}
	for _, object := range b {
		surplus[object.Fingerprint()]--
	}
	for _, object := range slices.Concat(a, b) {
		if surplus[object.Fingerprint()] != 0 {
			return labelOf(object)
		}
	}
	return ""
}

func labelOf(object *tree.Node) string {
	return object.Get("kind").Text() + "/" + object.Get("metadata", "name").Text()
}
