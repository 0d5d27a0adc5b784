package cli

import (
	"bytes"
	"fmt"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// RefusesKubeVersion reports whether Helm has refused a chart for its kubeVersion.
func RefusesKubeVersion(stderr []byte) bool {
	return bytes.Contains(stderr, []byte("chart requires kubeVersion"))
}

// WithKubeVersionHint names the way past that refusal, where Helm has made it.
func WithKubeVersionHint(stderr []byte) []byte {
	if RefusesKubeVersion(stderr) {
		return append(stderr, "chartshim: --ignore-kube-version, before the word helm, or CHARTSHIM_IGNORE_KUBE_VERSION=true, goes past that check\n"...)
	}
	return stderr
}

// PassKubeVersion takes the constraint out of the chart's copy, and returns the finding of that.
func PassKubeVersion(chart *chartcopy.Copy, target *capabilities.Target, options rules.Options) ([]engine.Finding, error) {
	name, constraint, err := chart.DropKubeVersion()
	if err != nil {
		return nil, fmt.Errorf("--ignore-kube-version: %w", err)
	}
	if !options.Runs(apis.KubeVersionName) {
		return nil, nil
	}
	return []engine.Finding{apis.UnmetKubeVersion(name, constraint, target.Minor())}, nil
}
