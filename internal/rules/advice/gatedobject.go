package advice

import "github.com/chartshim/chartshim/internal/engine"

// GatedObjectName is the name of GatedObject's rule.
const GatedObjectName = "gated-object"

// GatedObject describes the rule that internal/helm/gated carries out.
func GatedObject() engine.Rule {
	return engine.Rule{
		Name:    GatedObjectName,
		Summary: "Renders an object that a chart hides behind a check for a removed API",
		Doc: "A chart that wraps its Ingress in `if .Capabilities.APIVersions.Has \"extensions/v1beta1\"` renders no Ingress on a current " +
			"cluster. Nothing fails, and the next upgrade deletes the Ingress that exists.\n\n" +
			"If the templates check for a removed API, chartshim renders the chart a second time, as if the target cluster had that " +
			"API. By default, this rule gives advice about each object that appears only in the second rendering. Read that advice " +
			"before you enable the rule, which then adds the object for `api-version` to convert. It does not add an object that is " +
			"only an alternative to another object of the same template or kind. Nor does it add a PodSecurityPolicy, or the roles that " +
			"go with one.\n\n" +
			"Helm itself cannot be shown an API that its cluster lacks, so `chartshim helm` makes the second rendering offline. An " +
			"object is `unfixed` if the offline rendering could differ from Helm's. That is the case if its template calls `lookup` or " +
			"reads the release's revision, or if you use a post-renderer of your own.\n\n" +
			"The rule needs the chart, so it does nothing in a pipe, as a post-renderer or under `chartshim helm template`. It does not " +
			"find an object that is hidden behind a comparison of the Kubernetes version.",
		Link:  "https://helm.sh/docs/chart_template_guide/builtin_objects/",
		OptIn: true,
		Needs: engine.Needs{Chart: true},
	}
}
