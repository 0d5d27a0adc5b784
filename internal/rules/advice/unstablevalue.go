package advice

import "github.com/chartshim/chartshim/internal/engine"

// UnstableValueName is the name of UnstableValue's rule.
const UnstableValueName = "unstable-value"

// UnstableValue describes the rule that internal/helm/unstablevalue carries out.
func UnstableValue() engine.Rule {
	return engine.Rule{
		Name:    UnstableValueName,
		Summary: "Gives advice on a key of a Secret that differs with each render",
		Doc: "A chart that makes up a password or a certificate makes a new one for each upgrade. The Secret changes, while the " +
			"database and the running pods keep the old one.\n\n" +
			"If a run of `chartshim helm` would change a key of a live Secret, Helm renders the chart a second time. This rule names each " +
			"such key that differs between the two renders. A key that the chart keeps with `lookup`, or that you change on purpose, gets " +
			"no advice. The [Argo CD plugin](argocd.md) renders each chart that has a Secret twice, and names each key that would differ " +
			"at each sync.\n\n" +
			"The advice names the value that pins the key, if a trial render with that value shows it in the Secret. Advice stops no run " +
			"by default. To have the upgrade stop before it overwrites the key, pass `--fail-on advice`.\n\n" +
			"A post-renderer runs the rule only with `--fail-on advice`, or if you enable it by name. It does nothing offline, outside Argo CD.",
		Link:  "https://helm.sh/docs/chart_template_guide/functions_and_pipelines/#using-the-lookup-function",
		Needs: engine.Needs{Chart: true},
	}
}
