package transforms

import (
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

var duplicateKey = Rule{
	Name:    "duplicate-key",
	Summary: "Collapses repeated YAML keys as the API server reads them",
	Doc: `Of a key that one mapping holds twice, the API server keeps the last, whole: it never
merges the two. Strict tools (kustomize, Flux, ` + "`kubectl --validate=strict`" + `) refuse the document.
This rule removes the earlier occurrences, so the object means what it meant.

Where the values differed, the finding says so: the author may have meant them to add up.`,
	Link: "https://kubernetes.io/docs/reference/using-api/api-concepts/#field-validation",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  labels:
    app: web
    tier: front
    app: web-worker
`},
	each: collapseKeys,
}

func collapseKeys(p *pass, o *object) {
	draft := o.document.draft
	for _, repeated := range o.repeatedKeys() {
		draft.CollapseKey(repeated)
		if repeated.Differs {
			p.fixed(o, repeated.Key, "key %q was repeated with another value; kept the last, as the API server does", repeated.Key.Value)
		} else {
			p.fixed(o, repeated.Key, "key %q was repeated; kept one", repeated.Key.Value)
		}
	}
}

// repeatedKeys returns the document's repeated keys that are o's. Those that
// are no object's, such as a List's own, go to the first.
func (o *object) repeatedKeys() []manifest.RepeatedKey {
	d := o.document
	all := d.draft.RepeatedKeys()
	if len(all) == 0 {
		return nil
	}
	if d.repeatedKeys == nil {
		owners := map[*tree.Node]*object{}
		for _, other := range d.objects {
			other.node.Walk(func(n *tree.Node) { owners[n] = other })
		}
		d.repeatedKeys = map[*object][]manifest.RepeatedKey{}
		for _, repeated := range all {
			owner := owners[repeated.Map]
			if owner == nil {
				owner = d.objects[0]
			}
			d.repeatedKeys[owner] = append(d.repeatedKeys[owner], repeated)
		}
	}
	return d.repeatedKeys[o]
}
