package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/fluxpatch"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	charttemplate "github.com/chartshim/chartshim/internal/template"
)

var errRemoteResource = errors.New("it is remote, and only charts are fetched")

// release is a release that the repository declares.
type release struct {
	*releases.Release
	// file declares it, as the object written where it is one. overlay is the one that it was built in, if any.
	file, overlay string
	written       *tree.Node
	// chart is nil where it was not rendered.
	chart *charttemplate.Chart
	// rewrite is set where its post-renderers are to change.
	rewrite *rewrite
}

func (r *release) sameAs(other *release) bool {
	return r.file == other.file && r.Label == other.Label && r.Name == other.Name && r.Namespace == other.Namespace && r.Chart == other.Chart &&
		r.Unchecked == nil && other.Unchecked == nil && r.SkipCRDs == other.SkipCRDs && r.PostRenderStrategy == other.PostRenderStrategy &&
		tree.Equal(r.Values, other.Values) &&
		fmt.Sprint(r.Set) == fmt.Sprint(other.Set) && slices.EqualFunc(r.PostRenderers, other.PostRenderers, tree.Equal)
}

// addRelease renders a release, unless another overlay gave the same.
func (c *checker) addRelease(ctx context.Context, r *release) *release {
	if i := slices.IndexFunc(c.releases, r.sameAs); i >= 0 {
		return c.releases[i]
	}
	c.releases = append(c.releases, r)
	err := r.Unchecked
	if err == nil {
		err = c.renderRelease(ctx, r)
	}
	switch {
	case err == nil:
	case r.Unchecked != nil, errors.Is(err, releases.ErrNotFetched):
		c.notChecked(r.file, r.Label, err)
	case !c.Fetch && errors.Is(err, chartsource.ErrMissing):
		c.notChecked(r.file, r.Label, errors.New("its chart lacks dependencies in charts/; --fetch fetches them"))
	case strings.Contains(fmt.Sprint(r.Name, r.Namespace, r.Chart, r.Set, string(r.Values.JSON())), "${"):
		c.notChecked(r.file, r.Label, errors.New("it does not render with its ${variables} left as they are"))
	default:
		c.failRelease(r, fmt.Errorf("cannot render its chart: %w", err))
	}
	return r
}

func (c *checker) failRelease(r *release, err error) {
	c.report.Errors = append(c.report.Errors, report.Error{File: r.file, Message: r.Label + ": " + err.Error()})
}

func (c *checker) renderRelease(ctx context.Context, r *release) error {
	path, known := c.located[r.Chart]
	if !known {
		var err error
		if path, err = r.Chart.Locate(ctx, c.Fetch, c.Render.HelmVersion); err != nil {
			return err
		}
		c.located[r.Chart] = path
	}
	how := c.Render
	how.ReleaseName, how.Namespace, how.Values = r.Name, cmp.Or(r.Namespace, how.Namespace), r.Set
	how.Values.YAML, how.IncludeCRDs, how.SkipSchemaValidation = r.Values.JSON(), !r.SkipCRDs, r.SkipSchema
	if c.Fetch {
		how.Dependencies = render.BuildDependencies
	}
	var err error
	r.chart, err = charttemplate.Render(ctx, path, c.Target, how, c.Repair)
	return err
}

// usesOf says whether any release names a chart, and whether one of those was rendered.
func (c *checker) usesOf(chart string) (named, rendered bool) {
	for _, r := range c.releases {
		if r.Chart.Path != "" && realPath(r.Chart.Path) == realPath(chart) {
			named, rendered = true, rendered || r.chart != nil
		}
	}
	return named, rendered
}

// split parts what Helm hands to a post-renderer from the rest: crds/, and under Helm 3 the hooks.
// sources has each object's template, by its label.
func (c *checker) split(r *release) (handed, rest []byte, sources map[string]string, err error) {
	stream, err := manifest.Split(r.Name+" (rendered)", r.chart.Stream, c.limits())
	if err != nil {
		return nil, nil, nil, err
	}
	sources = map[string]string{}
	source := ""
	noHooks := r.PostRenderStrategy == "nohooks" || r.PostRenderStrategy == "" && c.Render.HelmVersion < 4
	for _, document := range stream.Documents {
		source = cmp.Or(document.Source(), source)
		into := &handed
		for _, object := range objectsOf(document.Text(), c.limits()) {
			sources[labelOf(object)] = source
			if !strings.Contains(source, "/templates/") || noHooks && object.Get("metadata", "annotations", engine.HelmHookAnnotation) != nil {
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
	result, err := r.chart.Rules.Engine(c.Target).Repair(engine.Policy{}, engine.File{Name: r.Name + " (rendered)", Text: stream})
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
	renderers := r.PostRenderers
	if r.rewrite != nil {
		renderers = fluxpatch.Others(renderers)
	}
	result, err := c.findingsOf(r, renderers)
	if err != nil {
		return err
	}
	for _, object := range objectsOf(r.chart.Stream, c.limits()) {
		if len(releases.Of(object, rootOf(r.file), nil)) > 0 {
			c.notChecked(r.file, labelOf(object), fmt.Errorf("the chart of %s renders it; check what `chartshim template` prints, as a file", r.Label))
		}
	}
	chart := ""
	if r.Chart.Path != "" {
		chart = patchPath(input{path: r.Chart.Path})
	}
	c.tellOfChart(chart, r.chart, result, r)
	return nil
}
