package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/fluxpatch"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	charttemplate "github.com/chartshim/chartshim/internal/template"
)

// release is a release that the repository declares.
type release struct {
	*releases.Release
	// file declares it, as the object written where it is one. overlay is the one that it was built in, if any.
	file, overlay string
	written       *tree.Node
	// chart is nil where it was not rendered. Then failure is why, or else Err is.
	chart   *charttemplate.Chart
	failure error
	// accepts is set under the plugin, whose config file may accept findings.
	accepts func(engine.Finding) bool
	// rewrite is set where its post-renderers are to change.
	rewrite *rewrite
}

// render renders a release, or returns an equal one that another overlay gave.
func (c *checker) render(ctx context.Context, r *release) *release {
	key := r.file + r.Key()
	if known := c.rendered[key]; known != nil {
		return known
	}
	c.rendered[key] = r
	var err error
	switch {
	case releases.IsBroken(r.Err):
		r.failure = r.Err
	case r.Err != nil:
	case r.Plugin != nil:
		err = c.runPlugin(ctx, r)
	default:
		r.chart, err = c.renderChart(ctx, r.Chart, r.Render, c.Repair)
	}
	switch {
	case err == nil:
	case errors.Is(err, errDependencies):
		r.Err = err
	case r.Caveat != nil:
		r.Err = r.Caveat
	case len(r.unfilledVariables()) > 0:
		r.Err = errors.New("it does not render with its ${variables} left as they are; check it together with the Flux Kustomization that sets them")
	default:
		r.failure = fmt.Errorf("cannot render it: %w", err)
	}
	return r
}

// deepestNesting ends the descent where a chart renders a release of itself under ever new names.
const deepestNesting = 5

// addRelease counts a rendered release as deployed, with those that its chart declares in turn.
func (c *checker) addRelease(ctx context.Context, r *release, at releases.Place, depth int) {
	if slices.Contains(c.releases, r) {
		return
	}
	c.releases = append(c.releases, r)
	if reason := cmp.Or(r.Err, r.Caveat); r.failure != nil {
		c.failObject(r.file, r.Ref, r.failure)
	} else if reason != nil {
		c.notChecked(r.file, r.Ref, reason)
	}
	// An overlay's output has the objects of its helmCharts.
	if r.chart == nil || at.Root == "" || !holdsAny(r.chart.Stream, releases.Words()) {
		return
	}
	at.Objects, at.Catalog = objectsOf(r.chart.Stream, c.limits()), maps.Clone(at.Catalog)
	at.Catalog.Add(at)
	for _, object := range at.Objects {
		tooDeep := fmt.Errorf("the chart of %s renders it; check what `chartshim template` prints, as a file", r.Label())
		for _, o := range c.reader.OverlaysOf(object, at) {
			// What it leaves as it is, is checked with the other files.
			if o.Err != nil || o.Changes() {
				c.notChecked(r.file, o.Ref, cmp.Or(o.Err, tooDeep))
			}
		}
		for _, inner := range c.reader.Of(object, at) {
			if depth == deepestNesting {
				inner.Err = tooDeep
			}
			c.addRelease(ctx, c.render(ctx, &release{Release: inner, file: r.file, overlay: r.overlay}), at, depth+1)
		}
	}
}

// usesOf says whether any release names a chart, and whether one of those was rendered.
func (c *checker) usesOf(chart string) (named, rendered bool) {
	for _, r := range c.releases {
		if r.Home != "" && realPath(r.Home) == realPath(chart) {
			named, rendered = true, rendered || r.chart != nil
		}
	}
	return named, rendered
}

// split parts what Helm hands to a post-renderer from the rest: crds/, and under Helm 3 the hooks.
// sources has each object's template, by its label.
func (c *checker) split(r *release) (handed, rest []byte, sources map[string]string, err error) {
	stream, err := manifest.Split(r.Render.ReleaseName+" (rendered)", r.chart.Stream, c.limits())
	if err != nil {
		return nil, nil, nil, err
	}
	sources = map[string]string{}
	source := ""
	for _, document := range stream.Documents {
		source = cmp.Or(document.Source(), source)
		into := &handed
		for _, object := range objectsOf(document.Text(), c.limits()) {
			sources[labelOf(object)] = source
			if !strings.Contains(source, "/templates/") || !r.Flux.RendersHooks && object.Get("metadata", "annotations", engine.HelmHookAnnotation) != nil {
				into = &rest
			}
		}
		*into = fmt.Appendf(*into, "---\n%s\n", strings.TrimSuffix(string(document.Text()), "\n"))
	}
	return handed, rest, sources, nil
}

func postRender(stream []byte, renderers []*tree.Node) (_ []byte, err error) {
	for i, renderer := range renderers {
		if renderer.Get("kustomize") == nil {
			continue
		}
		if stream, err = kustomize.PostRender(stream, renderer.Get("kustomize").JSON()); err != nil && fluxpatch.IsOwn(renderer) {
			return nil, errors.New("chartshim's patches no longer fit the chart; --fix --flux-patches writes them anew")
		} else if err != nil {
			return nil, fmt.Errorf("kustomize cannot apply postRenderers[%d] to what the chart renders", i)
		}
	}
	return stream, nil
}

// findingsOf returns what there is to tell of a release behind some post-renderers.
func (c *checker) findingsOf(r *release, renderers []*tree.Node) (*engine.Result, error) {
	stream, sources := r.chart.Stream, map[string]string(nil)
	if len(renderers) > 0 {
		handed, rest, found, err := c.split(r)
		if err == nil {
			handed, err = postRender(handed, renderers)
		}
		if err != nil {
			return nil, err
		}
		stream, sources = slices.Concat(handed, rest), found
	}
	result, err := r.chart.Rules.Engine(c.Target).Repair(engine.Policy{}, engine.File{Name: r.Render.ReleaseName + " (rendered)", Text: stream})
	if err != nil || sources == nil {
		return result, err
	}
	// kustomize keeps neither comments nor lines.
	for _, list := range [][]engine.Finding{result.Findings, result.Advice, result.Patches} {
		for i, f := range list {
			list[i].Line, list[i].Source = 0, sources[f.Kind+"/"+f.Name]
		}
	}
	return result, nil
}

func (c *checker) checkRelease(r *release) error {
	c.tally.Releases++
	var renderers []*tree.Node
	if r.Flux != nil {
		renderers = r.Flux.PostRenderers
	}
	if r.rewrite != nil {
		renderers = fluxpatch.Others(renderers)
	}
	result, err := c.findingsOf(r, renderers)
	if err != nil {
		return err
	}
	if r.Plugin != nil && r.chart.Name == "" {
		c.tellOfManifests(r, result)
		return nil
	}
	chart := ""
	if r.Home != "" {
		chart = patchPath(input{path: r.Home})
	}
	c.tellOfChart(chart, r.chart, result, r)
	return nil
}
