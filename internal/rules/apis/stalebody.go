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
		Doc: "A search and replace of apiVersions leaves fields that the new version refuses. This rule converts them as `api-version` " +
			"would, and changes nothing that the stated version accepts. If both forms of a field are there, the new one stays, as `lossy` " +
			"if they disagree.\n\n" +
			"It also drops what only older servers accepted: an empty list item, `ingressClassName` or `startupProbe`, and, as `lossy`, a " +
			"DaemonSet's `maxSurge` or a container's `restartPolicy`. Before an upgrade by patch, it drops pull secrets with no name, from " +
			"the live object too, since Helm cannot patch such a list.",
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
