package transforms

import "github.com/chartshim/chartshim/internal/rules/apis/convert"

var staleBody = Rule{
	Name:    "stale-body",
	Summary: "Converts an old body under an apiVersion that someone already bumped",
	Doc: "A search and replace of apiVersions leaves bodies that the new version refuses: an Ingress with `serviceName` " +
		"or no `pathType`, an autoscaler with `targetAverageUtilization`, a workload with no selector, a webhook with no " +
		"`sideEffects`. This rule converts those fields as `api-version` does.\n\n" +
		"It also drops what older servers let through and the target refuses: an empty item of a list such as `imagePullSecrets`, " +
		"an empty `ingressClassName` or `startupProbe`, and, as `lossy`, a DaemonSet's `maxSurge` or a container's `restartPolicy`.\n\n" +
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
		dropBlanks(p, o)
	},
}

func mendStaleBody(p *pass, o *object) {
	changes, err := convert.StaleBody(o.root, o.kind, o.apiVersion, p.target)
	switch {
	case err != nil:
		p.unfixed(o, nil, "the body predates %s, and %v", o.apiVersion, err)
	case changes.Any():
		p.report(outcomeOf(changes), o, changes.At(), "the body predates "+o.apiVersion+": "+changes.String())
	}
}
