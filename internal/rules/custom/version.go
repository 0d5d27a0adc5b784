package custom

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/suggest"
)

// VersionName is the name of Version's rule.
const VersionName = "custom-version"

// UndeclaredName names the rule that drops the fields which this one only reports.
const UndeclaredName = "undeclared-field"

// Version moves a custom resource to a version that the target serves.
func Version(schemas *Schemas, renames apis.Renames) engine.Rule {
	return engine.Rule{
		Name:          VersionName,
		RefusedAlways: true,
		Summary:       "Moves a custom resource to a version that its CRD serves, and reports fields that do not fit",
		Doc: "The rule [moves the object](custom-resources.md#moving-to-another-version) if it fits a served version. If the server would " +
			"refuse it or prune a field, the finding is `unfixed` and names that field.",
		Link: "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
    - name: v1beta1
      served: false
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}, durable: {type: boolean, default: true}}}
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}, durable: {type: boolean, default: false}}}
---
apiVersion: example.com/v1beta1
kind: Queue
metadata:
  name: jobs
spec:
  size: 3
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			if !isCustom(o.APIVersion, o.Kind) || isLocal(o) {
				return
			}
			switch k := schemas.kind(p, o.APIVersion, o.Kind); {
			case k.serves(o.APIVersion):
				if !schemas.sources.stored {
					checkBody(p, o, k.schema(o.APIVersion))
				}
			case !slices.ContainsFunc(renames, func(r apis.Rename) bool { return r.Kind == o.Kind && r.From == o.APIVersion }):
				schemas.move(p, o, k)
			}
		},
	}
}

// isLocal reports whether an object is a tool's own configuration, which no cluster gets.
func isLocal(o *engine.Object) bool {
	local := o.Root().Get("metadata", "annotations", "config.kubernetes.io/local-config")
	return local != nil && local.Text() != "false" || strings.HasSuffix(o.Group(), "config.k8s.io")
}

func checkBody(p *engine.Pass, o *engine.Object, schema *crd.Schema) {
	if schema == nil {
		return
	}
	if !p.Runs(UndeclaredName, o) {
		for _, field := range schema.Pruned(o.Root()) {
			p.Unfixed(o, field.Key, "%s does not declare %s, so the server prunes it, or refuses the object: correct it, update the CRD, or enable %s to drop it%s",
				o.APIVersion, field.Path, UndeclaredName, field.Hint)
		}
	}
	for _, invalid := range schema.Validate(o.Root()) {
		p.Unfixed(o, invalid.At, "in %s, %s; correct it, or the server refuses the object", o.APIVersion, invalid)
	}
}

// move takes the best way to a served version, or says why there is none.
func (s *Schemas) move(p *engine.Pass, o *engine.Object, k *kindState) {
	ways := s.ways(p, o, k)
	at := o.Root().Key("apiVersion")
	if len(ways) == 0 {
		if listed := k.served(); len(listed) > 0 && targetcrds.Complete(p.Target) {
			why := "no schema shows whether the body fits: " + waysToSchemas + ", or list the move under renames"
			if k.err != nil {
				why = fmt.Sprintf("%v; give the CRD with --crds PATH, or list the move under renames", k.err)
			}
			p.Unfixed(o, at, "%s is not served, but %s/%s is; %s", o.APIVersion, k.Group, listed[0], why)
		}
		return
	}
	best, bestTrial := ways[0], ways[0].take(o.Root().Clone())
	for _, w := range ways[1:] {
		if trial := w.take(o.Root().Clone()); trial.badness() < bestTrial.badness() {
			best, bestTrial = w, trial
		}
	}
	switch {
	case len(bestTrial.obstacles) == 0:
		made := best.take(o.Root())
		p.Report(made.outcome(), o, at, best.describe(made))
	case s.sources.stored && best.kind == o.Kind:
		p.Lossy(o, at, "moved %s to %s, so that Helm can look the object up, though its body does not fit: %s", best.from, best.to, suggest.Some(bestTrial.obstacles, "; "))
	default:
		p.Unfixed(o, at, "%s is not served, and the object does not fit %s: %s; rewrite it%s", best.from, best.to, suggest.Some(bestTrial.obstacles, "; "), best.see())
		return
	}
	o.Root().Get("apiVersion").SetText(best.to)
}
