package advice

import "github.com/chartshim/chartshim/internal/engine"

// UnstableValueName is the name of UnstableValue's rule.
const UnstableValueName = "unstable-value"

// UnstableValue describes the rule that internal/helm/unstablevalue carries out.
func UnstableValue() engine.Rule {
	return engine.Rule{
		Name:    UnstableValueName,
		Summary: "Gives advice on a key of a Secret that differs with each render",
		Doc: "A chart that makes up a password or a certificate changes the Secret with each upgrade, while the database and the running " +
			"pods keep the old one. If a run would change a key of a live Secret, the rule compares two renders. A key that the chart " +
			"keeps with `lookup`, or that you change on purpose, gets no advice. See [where the rule " +
			"runs](values.md#a-secret-that-changes-by-itself).",
		Link:  "https://helm.sh/docs/chart_template_guide/functions_and_pipelines/#using-the-lookup-function",
		Needs: engine.Needs{Chart: true},
	}
}
