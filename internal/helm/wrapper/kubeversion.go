package wrapper

import (
	"bytes"
	"fmt"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/rules/live"
)

func refusesKubeVersion(stderr []byte) bool {
	return bytes.Contains(stderr, []byte("chart requires kubeVersion"))
}

// withKubeVersionHint names the way past that refusal, where Helm has made it.
func withKubeVersionHint(stderr []byte) []byte {
	if refusesKubeVersion(stderr) {
		return append(stderr, "chartshim: --ignore-kube-version, before the word helm, or CHARTSHIM_IGNORE_KUBE_VERSION=true, goes past that check\n"...)
	}
	return stderr
}

// passKubeVersion takes the constraint out of the chart's copy, if Helm has refused
// the chart for it and the user wants that. It reports whether it did.
func (s *session) passKubeVersion(chart *chartcopy.Copy, stderr []byte, found *engine.Result) (bool, error) {
	if !s.IgnoreKubeVersion || !refusesKubeVersion(stderr) {
		return false, nil
	}
	name, constraint, err := chart.DropKubeVersion()
	if err != nil {
		return false, fmt.Errorf("--ignore-kube-version: %w", err)
	}
	if s.Options.Runs(live.KubeVersionName) {
		found.Findings = append(found.Findings, live.UnmetKubeVersion(name, constraint, s.repairer.Target.Minor()))
	}
	return true, nil
}
