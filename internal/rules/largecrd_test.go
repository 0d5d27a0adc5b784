package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
)

func TestALargeCRDIsSyncedServerSide(t *testing.T) {
	const format = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  annotations:
    argocd.argoproj.io/sync-options: %s
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: a%s}}}
`
	large := strings.Repeat("x", 256<<10)
	for name, c := range map[string]struct {
		argoCD                     bool
		description, options, want string
		outcome                    engine.Outcome
	}{
		"large":               {true, large, "Prune=false", "Prune=false,ServerSideApply=true", engine.Fixed},
		"large once escaped":  {true, strings.Repeat("<", 50<<10), "Prune=false", "Prune=false,ServerSideApply=true", engine.Fixed},
		"small enough":        {true, large[:250<<10], "Prune=false", "Prune=false", ""},
		"replaced already":    {true, large, "Replace=true", "Replace=true", ""},
		"ruled out":           {true, large, "ServerSideApply=false", "ServerSideApply=false", engine.Unfixed},
		"not through Argo CD": {false, large, "Prune=false", "Prune=false", ""},
	} {
		result := mustApply(t, fmt.Appendf(nil, format, c.options, c.description), targetFor(t, "1.34"), Options{ArgoCD: c.argoCD})
		var outcome engine.Outcome
		for _, finding := range result.Findings {
			outcome += finding.Outcome
		}
		if string(result.Stream) != fmt.Sprintf(format, c.want, c.description) || outcome != c.outcome {
			t.Errorf("%s: got\n%.200s\n%s", name, result.Stream, describe(result))
		}
	}
}
