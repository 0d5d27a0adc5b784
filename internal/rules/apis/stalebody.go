package apis

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// StaleBodyName is the name of StaleBody's rule.
const StaleBodyName = "stale-body"

// StaleBody converts an old body under a current apiVersion.
func StaleBody() engine.Rule {
	return engine.Rule{
		Name:    StaleBodyName,
		Summary: "Converts an old body under an apiVersion that someone already bumped",
		Doc: "A search and replace of apiVersions leaves bodies that the new version refuses: an Ingress with `serviceName` " +
			"or no `pathType`, an autoscaler with `targetAverageUtilization`, a workload with no selector, a webhook with no " +
			"`sideEffects`. This rule converts those fields as `api-version` does.\n\n" +
			"It also drops what older servers let through and the target refuses: an empty item of a list such as `imagePullSecrets`, " +
			"an empty `ingressClassName` or `startupProbe`, and, as `lossy`, a DaemonSet's `maxSurge` or a container's `restartPolicy`.\n\n" +
			"It changes nothing that the stated version accepts, so it writes out no old default that is merely different. " +
			"Where a body has both forms of a field, the new one stays, and the repair is `lossy` if they disagree. It does not look inside a v1 CustomResourceDefinition.",
		Link: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: networking.k8s.io/v1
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
		Each: func(p *engine.Pass, o *engine.Object) {
			convertStaleBody(p, o)
			DropBlanks(p, o)
		},
	}
}

func convertStaleBody(p *engine.Pass, o *engine.Object) {
	changes, err := convert.StaleBody(o.Root, o.Kind, o.APIVersion, p.Target)
	switch {
	case err != nil:
		p.Unfixed(o, nil, "the body predates %s, and %v", o.APIVersion, err)
	case changes.Any():
		p.Report(outcomeOf(changes), o, changes.At(), "the body predates "+o.APIVersion+": "+changes.String())
	}
}

// LeavesOldBody reports whether stale-body is off for an object, or cannot convert it.
func LeavesOldBody(p *engine.Pass, o *engine.Object) bool {
	if !p.Runs(StaleBodyName, o) {
		return true
	}
	_, err := convert.StaleBody(o.Root().Clone, o.Kind, o.APIVersion, p.Target)
	return err != nil
}
