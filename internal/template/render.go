package template

import (
	"context"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// Chart is a rendered chart, ready to be repaired.
type Chart struct {
	*render.Result
	// Rules are the user's, told of the chart's name, its release and its crds/.
	Rules rules.Options
	// Told is what the rendering itself found.
	Told engine.Result
}

// Render renders a chart, and carries out the rules that need one.
func Render(ctx context.Context, reference string, target *capabilities.Target, how render.Options, options rules.Options) (*Chart, error) {
	how.Ungate = options.Advises(advice.GatedObjectName)
	how.FindUnused = options.AdvisesIf(how.FindUnused, advice.UnusedValueName)
	rendered, err := render.Chart(ctx, reference, target, how)
	if err == nil {
		err = rendered.Fault
	}
	if err != nil {
		return nil, err
	}
	options.Release, options.Chart, options.Admission.Namespace = how.ReleaseName, rendered.Name, how.Namespace
	// Helm leaves a CRD that the cluster has, whatever crds/ holds.
	options.Schemas = options.Schemas.Offering(crd.File{Name: "the chart's crds/", Text: rendered.CRDs})
	c := &Chart{Result: rendered, Rules: options, Told: engine.Result{Warnings: rendered.Warnings}}
	c.Told.Tell(rendered.Unused...)
	if rendered.UnmetKubeVersion != "" && options.Runs(apis.KubeVersionName) {
		c.Told.Tell(apis.UnmetKubeVersion(rendered.Name, rendered.UnmetKubeVersion, target.Minor()))
	}
	revealed, err := gated.Reveal(gated.Renderings{Stream: rendered.Stream, Ungated: rendered.Ungated, APIs: rendered.GoneAPIs}, target, options)
	if err != nil {
		return nil, err
	}
	c.Told.Add(&revealed.Result)
	c.Stream, c.Sources = append(c.Stream, revealed.Stream...), append(c.Sources, revealed.Sources...)
	return c, nil
}
