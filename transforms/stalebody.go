package transforms

import (
	"github.com/chartshim/chartshim/internal/convert"
	"github.com/chartshim/chartshim/internal/tree"
)

var staleBody = Rule{
	Name:    "stale-body",
	Summary: "Converts an old body under an apiVersion that someone already bumped",
	Doc: "A search and replace of apiVersions leaves bodies that the new version refuses: an Ingress with `serviceName` " +
		"or no `pathType`, an autoscaler with `targetAverageUtilization`, a workload with no selector, a webhook with no " +
		"`sideEffects`. This rule converts those fields as `api-version` does. It also drops a null item of `imagePullSecrets`, " +
		"which only server-side apply refuses.\n\n" +
		"It changes nothing that the stated version accepts, so it writes out no old default that is merely different, " +
		"and where a body has both forms of a field, the new one stays. It does not look inside a v1 CustomResourceDefinition.",
	Link: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  rules:
    - http:
        paths:
          - path: /
            backend:
              serviceName: web
              servicePort: 80
`},
	each: func(p *pass, o *object) {
		mendStaleBody(p, o)
		dropBlankPullSecrets(p, o)
	},
}

// dropBlankPullSecrets removes the bare "-" that a template leaves for an unset
// value. It named no Secret, and server-side apply refuses it.
func dropBlankPullSecrets(p *pass, o *object) {
	spec := o.podSpec()
	if spec.Get("imagePullSecrets").DeleteItems((*tree.Node).IsNull) {
		p.fixed(o, spec.Key("imagePullSecrets"), "dropped a null item of imagePullSecrets, which server-side apply refuses")
	}
}

func mendStaleBody(p *pass, o *object) {
	changes, err := convert.Mend(o.root, o.kind, o.apiVersion, p.target)
	switch {
	case err != nil:
		p.unfixed(o, nil, "the body predates %s, and %v", o.apiVersion, err)
	case changes.Any():
		p.report(outcomeOf(changes), o, changes.At(), "the body predates "+o.apiVersion+": "+changes.String())
	}
}
