package apis

import (
	"fmt"

	"github.com/chartshim/chartshim/internal/engine"
)

// KubeVersionName is the name of KubeVersion's rule.
const KubeVersionName = "kube-version"

// KubeVersion stands for the findings of UnmetKubeVersion.
func KubeVersion() engine.Rule {
	return engine.Rule{
		Name:    KubeVersionName,
		Summary: "Reports a chart's kubeVersion constraint that --ignore-kube-version has overridden",
		Doc: "The chart is rendered anyway, and still sees the true version. The finding is `lossy`, because its author does not vouch for " +
			"the result.",
		Link:  "https://helm.sh/docs/topics/charts/#the-kubeversion-field",
		Needs: engine.Needs{Chart: true},
	}
}

// UnmetKubeVersion is the finding for a chart whose constraint was passed over.
func UnmetKubeVersion(chart, constraint string, minor int) engine.Finding {
	return engine.Finding{
		Rule: KubeVersionName, Outcome: engine.Lossy, Ref: engine.Ref{Kind: "Chart", Name: chart}, Source: chart + "/Chart.yaml",
		Message: fmt.Sprintf("the chart requires kubeVersion %s, and was rendered for 1.%d all the same, as --ignore-kube-version asks", constraint, minor),
	}
}
