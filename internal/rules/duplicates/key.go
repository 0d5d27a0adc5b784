package duplicates

import "github.com/chartshim/chartshim/internal/engine"

// Key collapses repeated YAML keys.
func Key() engine.Rule {
	return engine.Rule{
		Name:    KeyName,
		Summary: "Collapses repeated YAML keys as the API server reads them",
		Doc: `Of a key that one mapping holds twice, the API server keeps the last, whole: it never
merges the two. Strict tools (kustomize, Flux, ` + "`kubectl --validate=strict`" + `) refuse the document.
This rule removes the earlier occurrences, so the object means what it meant.

Where the values differed, the finding says so: the author may have meant them to add up.`,
		Link: "https://kubernetes.io/docs/reference/using-api/api-concepts/#field-validation",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  labels:
    app: web
    tier: front
    app: web-worker
`},
		Each: collapseKeys,
	}
}

func collapseKeys(p *engine.Pass, o *engine.Object) {
	for _, repeated := range o.RepeatedKeys() {
		p.Collapse(o, repeated)
		if repeated.Differs {
			p.Fixed(o, repeated.Key, "key %q was repeated with another value; kept the last, as the API server does", repeated.Key.Value)
		} else {
			p.Fixed(o, repeated.Key, "key %q was repeated; kept one", repeated.Key.Value)
		}
	}
}
