package cli

import (
	"bytes"
	"context"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/template"
)

// revealGated carries out gated-object.
func (c *command) revealGated(ctx context.Context, rendered *action.Rendered) error {
	apis := gated.GoneAPIs(c.chart.Templates(), c.Target)
	if len(apis) == 0 || !c.Options.Advises(advice.GatedObjectName) {
		return nil
	}
	both := c.renderBoth(ctx, apis)
	both.Doubt = func(source string) string {
		switch {
		case rendered.PostRendered:
			return "it would not pass through your own post-renderer"
		case rendered.NoPostRenderer:
			return "this Helm cannot hand the chart to a post-renderer"
		case c.chart.ReadsCluster(source) || bytes.Contains(c.dry.Config, []byte("lookup ")):
			return "its template uses lookup or the release's revision, which only Helm's own rendering can see"
		}
		return ""
	}
	revealed, err := gated.Reveal(both, c.Target, c.Options)
	if err != nil {
		return err
	}
	rendered.Revealed = string(revealed.Stream)
	rendered.Findings, rendered.Warnings = append(rendered.Findings, revealed.Told()...), append(rendered.Warnings, revealed.Warnings...)
	return nil
}

// findHidden returns the objects that the chart has only behind an API that a release has lost.
func (c *command) findHidden(ctx context.Context, storedAPIs []string) []action.Hidden {
	apis := gated.LostAPIs(c.chart.Templates(), c.Target, storedAPIs)
	if len(apis) == 0 {
		return nil
	}
	var hidden []action.Hidden
	for ref, api := range gated.Hidden(c.renderBoth(ctx, apis), c.Target, c.Options.Limits) {
		hidden = append(hidden, action.Hidden{Ref: ref, API: api})
	}
	return hidden
}

// renderBoth uses Helm's library, which can be shown any API. It has no streams where either render fails.
func (c *command) renderBoth(ctx context.Context, apis []string) gated.Renderings {
	values, _ := c.localValues()
	if given := c.values(ctx); given != nil { // in the values that Helm reports, an integer of --set has become a float
		values = render.Values{YAML: given, Set: values.Set, SetString: values.SetString, SetLiteral: values.SetLiteral}
	}
	defer template.RelayHelmLog(func(string) {})() // the real run tells its own
	options := render.Options{
		ReleaseName: c.Action().Release.Name, Namespace: c.Namespace, HelmVersion: c.program.Major, Values: values,
		IsUpgrade: c.Upgrading, KeepKubeVersion: c.KeepKubeVersion, IgnoreKubeVersion: true, SkipSchemaValidation: true,
		NoHooks: c.program.Major < 4, // which would apply one that a post-renderer adds as any other object
	}
	both := gated.Renderings{APIs: apis}
	if shown, err := render.Chart(ctx, c.chart.Path(), c.Target, options); err == nil {
		if all, err := render.Chart(ctx, c.chart.Path(), c.Target.WithAPIVersions(apis...), options); err == nil {
			both.Stream, both.Ungated = shown.Stream, append([]byte{}, all.Stream...) // nil would mean that it failed
		}
	}
	return both
}
