package check

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
)

// builtOverlay is an overlay that no other takes in.
type builtOverlay struct {
	// file is as findings name it.
	file string
	*kustomize.Output
}

// objectsOfFile parses a file only if it holds one of some words.
func objectsOfFile(path string, words ...string) []*tree.Node {
	data, err := safefile.ReadRegular(path, largestKustomizeFile)
	if err != nil || !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) }) {
		return nil
	}
	return objectsOf(data, manifest.Limits{})
}

// notChecked names, once, something that the repository deploys and the run did not see.
func (c *checker) notChecked(file, what string, reason error) {
	if warning := fmt.Sprintf("%s: %s was not checked: %v", file, what, reason); !c.warned[warning] {
		c.warned[warning] = true
		c.tally.Unchecked++
		c.Warn(warning)
	}
}

// findDeployed builds the overlays among the inputs, and renders the releases that they and the other files declare.
func (c *checker) findDeployed(ctx context.Context, inputs []input) {
	var manifests []input
	for _, in := range inputs {
		switch {
		case in.chart || in.path == Stdin || c.usage.of(in.path) != asManifest:
		case releases.IsHelmfile(in.path):
			data, _ := c.read(in) // checkFile reports it
			for _, r := range releases.OfHelmfile(filepath.Dir(in.path), data, rootsOfFile(in.path)) {
				c.addRelease(ctx, &release{Release: r, file: in.path})
			}
		case isKustomization(in.path):
			path := filepath.Join(realPath(filepath.Dir(in.path)), filepath.Base(in.path))
			for _, root := range objectsOfFile(in.path, "helmCharts") {
				for _, r := range releases.OfKustomization(filepath.Dir(path), root) {
					c.inflated[path] = append(c.inflated[path], c.addRelease(ctx, &release{Release: r, file: in.path}))
				}
			}
		default:
			manifests = append(manifests, in)
		}
	}
	c.buildOverlays(inputs)
	c.findDeclared(ctx, manifests)
}

func (c *checker) buildOverlays(inputs []input) {
	given := map[string]string{}
	for _, in := range inputs {
		given[realPath(in.path)] = in.path
	}
	isGiven := func(o *overlay) bool { return given[realPath(o.file)] != "" && !o.component }
	for _, o := range c.usage.overlays {
		if !isGiven(o) || slices.ContainsFunc(c.usage.overlaysOf(o.dir), isGiven) {
			continue
		}
		file := given[realPath(o.file)]
		built, err := c.build(o, nil)
		if err != nil {
			c.unbuilt[o] = true
			c.notChecked(file, "the overlay's output", err)
			continue
		}
		for _, partial := range built.Partial {
			c.notChecked(patchPath(input{path: partial}), "a resource", errRemoteResource)
		}
		c.overlays = append(c.overlays, builtOverlay{file: file, Output: built})
	}
}

// findDeclared takes each HelmRelease and Application as its overlays leave it, or else as its file has it.
func (c *checker) findDeclared(ctx context.Context, manifests []input) {
	const flux = "toolkit.fluxcd.io"
	declared := map[string][]*tree.Node{}
	declares := func(path string) []*tree.Node {
		if _, known := declared[path]; !known {
			declared[path] = objectsOfFile(path, flux, releases.Argo)
		}
		return declared[path]
	}
	var all []*tree.Node
	inOverlay, outputs := map[string]bool{}, make([][]*tree.Node, len(c.overlays))
	for i, o := range c.overlays {
		outputs[i] = objectsOf(o.Stream, c.limits())
		all = append(all, outputs[i]...)
		for _, path := range o.Read {
			inOverlay[path] = true
		}
	}
	manifests = slices.DeleteFunc(manifests, func(in input) bool { return inOverlay[realPath(in.path)] })
	// These are only looked up by a release, and would hold most files in memory.
	if len(c.overlays) > 0 || slices.ContainsFunc(manifests, func(in input) bool { return len(declares(realPath(in.path))) > 0 }) {
		for _, in := range manifests {
			all = append(all, objectsOfFile(in.path, flux, "ConfigMap", "Secret")...)
		}
	}
	for i, o := range c.overlays {
		for _, object := range outputs[i] {
			for _, r := range releases.Of(object, rootOf(o.file), releases.Objects{outputs[i], all}) {
				found := &release{Release: r, file: o.file, overlay: o.file}
				if path, written := c.originOf(object, o.Read, declares); written != nil {
					found.file, found.written = patchPath(input{path: path}), written
				}
				if !c.excluded.match(found.file) {
					c.addRelease(ctx, found)
				}
			}
		}
	}
	for _, in := range manifests {
		objects := declares(realPath(in.path))
		for _, object := range objects {
			for _, r := range releases.Of(object, rootOf(in.path), releases.Objects{objects, all}) {
				c.addRelease(ctx, &release{Release: r, file: in.path, written: object})
			}
		}
	}
}

// originOf finds the object that an overlay made a built one from, where only one fits.
func (c *checker) originOf(built *tree.Node, files []string, objectsIn func(string) []*tree.Node) (file string, written *tree.Node) {
	best, tied := 0, false
	for _, path := range files {
		for _, object := range objectsIn(path) {
			name := object.Get("metadata", "name").Text()
			if c.usage.uses[path] != asManifest || !tree.Equal(object.Get("kind"), built.Get("kind")) || !strings.Contains(built.Get("metadata", "name").Text(), name) {
				continue
			}
			fit := 2 * len(name)
			if tree.Equal(object.Get("metadata", "namespace"), built.Get("metadata", "namespace")) {
				fit++
			}
			if fit > best {
				best, tied, file, written = fit, false, path, object
			} else if fit == best && object != written {
				tied = true
			}
		}
	}
	if tied {
		return "", nil
	}
	return file, written
}

// checkOverlay reports what is wrong with an overlay's output, and not already with its bases or charts.
func (c *checker) checkOverlay(o builtOverlay) error {
	c.tally.Overlays++
	result, err := c.engine.Repair(engine.Policy{Partial: true, MayEmpty: true}, engine.File{Name: o.file + " (built)", Text: o.Stream})
	if err != nil {
		return err
	}
	for _, finding := range result.Findings {
		if !slices.ContainsFunc(c.report.Findings, func(told report.Finding) bool {
			return told.Rule == finding.Rule && told.Kind == finding.Kind && strings.Contains(finding.Name, told.Name) &&
				(slices.Contains(o.Read, realPath(told.File)) && c.usage.of(told.File) == asManifest || c.inflatedInto(o, told.Release))
		}) {
			finding.Line, finding.Source = 0, ""
			c.tally.InOverlays++
			c.report.Add(report.Finding{Finding: finding, File: o.file})
		}
	}
	return nil
}

func (c *checker) inflatedInto(o builtOverlay, name string) bool {
	return slices.ContainsFunc(o.Read, func(path string) bool {
		return slices.ContainsFunc(c.inflated[path], func(r *release) bool { return r.Name == name })
	})
}
