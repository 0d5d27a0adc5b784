package duplicates

import "github.com/chartshim/chartshim/internal/engine"

// Key collapses repeated YAML keys.
func Key() engine.Rule {
	return engine.Rule{
		Name:    KeyName,
		Summary: "Keeps only the last of a repeated YAML key, as the API server does",
		Doc: "kustomize, Flux and `kubectl --validate=strict` refuse a mapping that has a key twice. If the values differed, the finding " +
			"says so, because the author may have meant both.",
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
