package check

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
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
	rendered, err := charttemplate.Render(ctx, chart, c.Target, renderOptions, c.Repair)
	if err != nil && named {
		return nil // it may need the values of its release, of which the run has told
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

// tellOfChart reports a chart's findings. of is its release, or nil. chart is
// empty for a remote one, whose findings point at the release's file.
func (c *checker) tellOfChart(chart string, rendered *charttemplate.Chart, result *engine.Result, of *release) {
	var in report.InRelease
	var planned *rewrite
	if of != nil {
		chart, planned = cmp.Or(chart, of.file), of.rewrite
		in = report.InRelease{Release: of.Name, ReleaseNamespace: cmp.Or(of.Namespace, c.Render.Namespace), Overlay: of.overlay}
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
		source := templates[finding.Source]
		if source == nil {
			source = loadTemplate(chart, finding.Source)
			templates[finding.Source] = source
		}
		if c.excluded.match(source.path) {
			continue
		}
		if c.FluxPatches && of != nil && of.isFlux() && finding.Repaired() && duplicates.OfList(finding) {
			finding.Outcome, finding.Message = engine.Unfixed, duplicateStays+": "+finding.Message
		}
		if finding.Outcome != engine.Advised && finding.Entry == "" && !planned.settles(finding) {
			c.tally.InCharts++
		}
		finding.Line = source.lineOf(stream, finding.Line, finding.Kind)
		c.report.Add(report.Finding{Finding: finding, File: source.path, InRelease: in, Written: planned.settles(finding) && planned.saved})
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
