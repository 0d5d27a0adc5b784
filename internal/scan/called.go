package scan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

var (
	deprecatedCall = regexp.MustCompile(`(?m)^apiserver_requested_deprecated_apis\{(.*)\} `)
	metricLabel    = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// stillCalled finds the APIs that the target lacks, or with no later target any that will go, and that programs have called since the server started.
// It has to come before the scan's own lists, which would count. An account that may not read the metrics gets none.
func (s *scanner) stillCalled(ctx context.Context) (findings []report.Finding) {
	if s.Namespace != "" || s.Release != "" || !s.Rules.Runs(apis.VersionName) {
		return nil
	}
	metrics, _ := s.Client.Metrics(ctx)
	for _, line := range deprecatedCall.FindAllSubmatch(metrics, -1) {
		labels := map[string]string{}
		for _, label := range metricLabel.FindAllStringSubmatch(string(line[1]), -1) {
			labels[label[1]] = label[2]
		}
		var removed int
		if _, err := fmt.Sscanf(labels["removed_release"], "1.%d", &removed); err != nil || removed > s.Target.Minor() && s.Target.Minor() > s.Present.Minor() {
			continue
		}
		apiVersion := strings.TrimPrefix(labels["group"]+"/"+labels["version"], "/")
		finding := report.Finding{Finding: engine.Finding{
			Rule: apis.VersionName, Outcome: engine.Advised, Ref: engine.Ref{APIVersion: apiVersion, Kind: "API", Name: apiVersion + "/" + labels["resource"]},
			Message: fmt.Sprintf("a program has called it since the server started, and 1.%d removes it; a repaired manifest does not save an old controller, "+
				"which the audit log names by the annotation k8s.io/deprecated", removed),
		}}
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	return findings
}
