// Package render turns a Helm chart into a stream of manifests, with no cluster
// and no Helm binary. Unlike `helm template`, it shows the chart exactly the
// version and the APIs of a given target.
//
// Helm's engine writes a few warnings to the standard library's logger, and
// those can quote values. A program that must not print them redirects it.
package render

import (
	"context"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/render"
)

// Result is a rendered chart.
type Result struct {
	// Stream is what `helm template` prints: CRDs, objects in their order of
	// installation, then hooks. It is not yet repaired.
	Stream []byte
	// Sources lists once each name that a "# Source:" comment in Stream gives,
	// such as "app/charts/db/templates/service.yaml".
	Sources  []string
	Warnings []string
	// UnmetKubeVersion is the chart's kubeVersion, if Options.IgnoreKubeVersion
	// passed over it.
	UnmetKubeVersion string
}

// Chart renders a chart for target. The chart is the path of a folder or an
// archive, REPOSITORY/NAME, a URL, an oci:// reference, or a name in
// options.Source.Repository.
//
// Only a remote chart or dependency is fetched. For that, Helm's repositories,
// credentials and downloader plugins are used, as its HELM_ variables locate them.
func Chart(ctx context.Context, chart string, target *capabilities.Target, options Options) (*Result, error) {
	rendered, err := render.Chart(ctx, chart, target, options.internal())
	if err != nil {
		return nil, err
	}
	return &Result{Stream: rendered.Stream, Sources: rendered.Sources, Warnings: rendered.Warnings, UnmetKubeVersion: rendered.UnmetKubeVersion}, nil
}
