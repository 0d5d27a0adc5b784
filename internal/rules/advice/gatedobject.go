package advice

import "github.com/chartshim/chartshim/internal/engine"

// GatedObjectName is the name of GatedObject's rule.
const GatedObjectName = "gated-object"

// GatedObject describes the rule that internal/helm/gated carries out.
func GatedObject() engine.Rule {
	return engine.Rule{
		Name:    GatedObjectName,
		Summary: "Renders an object that a chart hides behind an API that is gone",
		Doc: `A chart that wraps its Ingress in ` + "`" + `if .Capabilities.APIVersions.Has "extensions/v1beta1"` + "`" + ` renders none
on a current cluster. Nothing fails, and the next upgrade deletes the one that is there.

Where the templates ask for an API that is gone, the chart is rendered a second time as if the target
had it. An object that only then appears is named as advice. Enabled, the rule adds that object to the
first rendering, and ` + "`" + `api-version` + "`" + ` converts it. It adds nothing that merely stands in for another object of
the same template or kind, and no PodSecurityPolicy or the roles that go with one.

Helm itself cannot be shown an API that its cluster lacks, so the wrapper makes the second rendering offline.
It reports an object as unfixed where that could differ: if its template calls lookup or reads the
release's revision, or if you have a post-renderer of your own.

It needs the chart, so it does nothing in a pipe or a post-renderer. It does not see an object that is
hidden behind a comparison of the Kubernetes version.`,
		Link:  "https://helm.sh/docs/chart_template_guide/builtin_objects/",
		OptIn: true,
		Needs: engine.Needs{Chart: true},
	}
}
