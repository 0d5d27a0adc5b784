package advice

import "github.com/chartshim/chartshim/internal/engine"

// GatedObjectName is the name of GatedObject's rule.
const GatedObjectName = "gated-object"

// GatedObject describes the rule that internal/helm/gated carries out.
func GatedObject() engine.Rule {
	return engine.Rule{
		Name:    GatedObjectName,
		Summary: "Renders an object that a chart hides behind a check for a removed API",
		Doc: "A chart that wraps its Ingress in `if .Capabilities.APIVersions.Has \"extensions/v1beta1\"` renders none on a current cluster. " +
			"chartshim finds such objects in a second render that has the API. Once enabled, the rule adds them for `api-version` to " +
			"convert, except a PodSecurityPolicy with its roles, or an alternative to another object.\n\n" +
			"`chartshim helm` makes that render offline, so an object is `unfixed` if its template calls `lookup` or reads the revision, " +
			"or if you have a post-renderer of your own. The rule adds nothing in a pipe, as a post-renderer or under `helm template`. It " +
			"misses a comparison of the Kubernetes version.",
		Link:  "https://helm.sh/docs/chart_template_guide/builtin_objects/",
		OptIn: true,
		Needs: engine.Needs{Chart: true},
	}
}
