package wrapper

import (
	"bytes"
	"context"

	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/template"
)

// revealGated carries out gated-object, on Helm's library: Helm itself cannot be shown an API that its cluster lacks.
func (d *deployment) revealGated(ctx context.Context, dry *exec.DryRun) error {
	target := d.repairer.Target
	apis := d.goneAPIs()
	if len(apis) == 0 || !d.Options.Advises(advice.GatedObjectName) {
		return nil
	}
	defer template.RelayHelmLog(func(string) {})() // the real run tells its own
	both := gated.Renderings{APIs: apis, Doubt: func(source string) string {
		switch {
		case d.line.Value("post-renderer", "") != "":
			return "it would not pass through your own post-renderer"
		case d.chart.ReadsCluster(source) || bytes.Contains(dry.Config, []byte("lookup ")):
			return "its template uses lookup or the release's revision, which only Helm's own rendering can see"
		}
		return ""
	}}
	// In the values that Helm reports, an integer of --set has become a float.
	values := render.Values{YAML: dry.Config, Set: d.line.Values("set"), SetString: d.line.Values("set-string"), SetLiteral: d.line.Values("set-literal")}
	if rendered, err := render.Chart(ctx, d.chart.Path(), target, render.Options{
		ReleaseName: d.name(), Namespace: d.repairer.Namespace, Values: values, HelmVersion: d.helm.Major, Ungate: true,
		IsUpgrade: d.upgrading(), KeepKubeVersion: d.KeepKubeVersion, IgnoreKubeVersion: true, SkipSchemaValidation: true,
		NoHooks: d.helm.Major < 4, // which would apply one that a post-renderer adds as any other object
	}); err == nil {
		both.Stream, both.Ungated = rendered.Stream, rendered.Ungated
	}
	revealed, err := gated.Reveal(both, target, d.repairer.Options)
	if err != nil {
		return err
	}
	d.outside.Add(&revealed.Result)
	d.repairer.Revealed = revealed.Stream
	return nil
}
