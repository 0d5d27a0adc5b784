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
		Summary: "Converts the old fields of an object whose apiVersion was already updated",
		Doc: "If you only search and replace apiVersions, the objects keep fields that the new version refuses. Examples are an " +
			"Ingress with `serviceName` or without `pathType`, an autoscaler with `targetAverageUtilization`, a workload without a " +
			"selector, and a webhook without `sideEffects`. This rule converts those fields in the same way as `api-version`.\n\n" +
			"It also drops values that older servers accepted and the target cluster refuses: an empty item in a list such as " +
			"`imagePullSecrets`, and an empty `ingressClassName` or `startupProbe`. It drops a DaemonSet's `maxSurge` or a " +
			"container's `restartPolicy` for the same reason, and those two repairs are `lossy`. In an upgrade that Helm makes by " +
			"a patch, it also drops each pull secret that has no name, from the live object too, since Helm cannot patch such a list.\n\n" +
			"The rule changes nothing that the stated version accepts, so it does not write out an old default only because the new " +
			"default differs. If an object has both the old and the new form of a field, the new form stays, and the repair is " +
			"`lossy` if the two disagree. The rule does not look inside a v1 CustomResourceDefinition.",
		Link:           "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
		RefusedByApply: true,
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
	var changes *convert.Changes
	err := p.Attempt(o, func() (err error) {
		changes, err = convert.StaleBody(o.Root, o.Kind, o.APIVersion, p.Target)
		return err
	})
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
