package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	charttemplate "github.com/chartshim/chartshim/internal/template"
)

// largestChartFile is above what Helm loads.
const largestChartFile = 16 << 20

// checkChart renders a chart, and points each finding at its template.
func (c *checker) checkChart(ctx context.Context, chart string) error {
	named, released := c.usesOf(chart)
	if isLibrary(chart) || released {
		return nil
	}
	renderOptions := c.Render
	renderOptions.IncludeCRDs = true
	rendered, err := c.renderChart(ctx, chart, renderOptions, c.Repair)
	if err != nil && named {
		return nil // it may need the values of its release, of which the run has told
	}
	if errors.Is(err, errDependencies) {
		c.notChecked(loadTemplate(chart, "").path, engine.Ref{Kind: "Chart", Name: filepath.Base(realPath(chart))}, err)
		return nil
	}
	c.tally.Charts++
	if err != nil {
		return fmt.Errorf("cannot render the chart: %w", err)
	}
	result, err := rendered.Rules.Engine(c.Target).Repair(engine.Policy{}, engine.File{Name: chart + " (rendered)", Text: rendered.Stream})
	if err != nil {
		return fmt.Errorf("cannot read what the chart renders: %w", err)
	}
	c.tellOfChart(chart, rendered, result, nil)
	return nil
}

var errDependencies = errors.New("the chart lacks dependencies in charts/; --fetch fetches them")

func (c *checker) renderChart(ctx context.Context, chart string, how render.Options, repair rules.Options) (*charttemplate.Chart, error) {
	how.FindUnused = true
	if c.Fetch {
		how.Dependencies = render.BuildDependencies
	}
	rendered, err := charttemplate.Render(ctx, chart, c.Target, how, repair)
	if !c.Fetch && errors.Is(err, chartsource.ErrMissing) {
		err = errDependencies
	}
	return rendered, err
}

// tellOfChart reports a chart's findings. of is its release, or nil. chart is
// empty for a remote one, whose findings point at the release's file.
func (c *checker) tellOfChart(chart string, rendered *charttemplate.Chart, result *engine.Result, of *release) {
	var in report.InRelease
	var planned *rewrite
	if of != nil {
		chart, planned = cmp.Or(chart, of.file), of.rewrite
		in = report.InRelease{Release: of.Render.ReleaseName, ReleaseNamespace: of.Render.Namespace, Overlay: of.overlay}
	}
	result.Add(&rendered.Told)
	for _, warning := range result.Warnings {
		c.Warn(chart + ": " + warning)
	}

	c.matched = append(c.matched, result.Matched()...)
	told := result.Told()
	if len(told) == 0 {
		return
	}
	stream := documents(string(rendered.Stream))
	templates := map[string]*template{}
	for _, finding := range told {
		if finding.Entry != "" && finding.Line == 0 {
			c.unmatched = append(c.unmatched, report.Finding{Finding: finding, File: loadTemplate(chart, "").path})
			continue
		}
		if finding.Rule == advice.UnusedValueName && of != nil { // the fault is in the release, not in its chart
			c.report.Add(report.Finding{Finding: finding, File: of.file, InRelease: in})
			continue
		}
		source := templates[finding.Source]
		if source == nil {
			source = loadTemplate(chart, finding.Source)
			templates[finding.Source] = source
		}
		if c.excluded.match(source.path) {
			continue
		}
		if c.FluxPatches && of != nil && of.Flux != nil && !of.Flux.ServerSide && finding.Repaired() && duplicates.OfList(finding) {
			finding.Outcome, finding.Message = engine.Unfixed, duplicateStays+": "+finding.Message
		}
		byPlugin := of != nil && of.Plugin != nil
		if finding.Outcome != engine.Advised && finding.Entry == "" && !planned.settles(finding) && !byPlugin {
			c.tally.InCharts++
		}
		finding.Line = source.lineOf(stream, finding.Line, finding.Kind)
		c.report.Add(report.Finding{Finding: finding, File: source.path, InRelease: in,
			Written: planned.settles(finding) && planned.saved, Accepted: byPlugin && of.accepts(finding)})
	}
}

func isLibrary(chart string) bool {
	data, err := safefile.ReadRegular(filepath.Join(chart, chartFile), largestChartFile)
	if err != nil {
		return false
	}
	draft, err := manifest.Open(chartFile, data)
	return err == nil && draft.Root.Get("type").Text() == "library"
}

// loadTemplate reads the file behind a "# Source:" name. Where it is in an
// archive, or in a subchart under another name, the chart itself stands in.
func loadTemplate(chart, source string) *template {
	if !isChart(chart) {
		return &template{path: chart}
	}
	_, inside, _ := strings.Cut(source, "/")
	path := filepath.Join(chart, filepath.FromSlash(inside))
	if filepath.IsLocal(inside) {
		if text, err := safefile.ReadRegular(path, largestChartFile); err == nil {
			return newTemplate(path, string(text))
		}
	}
	return &template{path: filepath.Join(chart, chartFile)}
}
