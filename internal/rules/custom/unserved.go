package custom

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/suggest"
)

// UnservedName is the name of UnservedKind's rule.
const UnservedName = "unserved-kind"

// UnservedKind reports a kind that has no CRD, and counts what could not be checked.
func UnservedKind(schemas *Schemas) engine.Rule {
	return engine.Rule{
		Name:    UnservedName,
		Summary: "Reports a kind that neither the cluster nor the chart defines",
		Doc: "Helm refuses a whole release for one missing CRD. To tell that one is missing, the rule needs a cluster, or a capabilities " +
			"file with `complete: true`.",
		Link: "https://helm.sh/docs/chart_best_practices/custom_resource_definitions/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: relays.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Relay, plural: relays}
  versions:
    - name: v1
      served: false
      storage: true
      schema: {openAPIV3Schema: {type: object}}
---
apiVersion: example.com/v1
kind: Relay
metadata:
  name: web
`},
		Each: schemas.checkKind,
	}
}

func (s *Schemas) checkKind(p *engine.Pass, o *engine.Object) {
	if !isCustom(o.APIVersion, o.Kind) {
		if targetcrds.Complete(p.Target) && !p.Target.Serves(o.APIVersion, o.Kind) && !isBuiltInOrGone(p, o) && !isLocal(o) {
			p.Unfixed(o, o.Root().Key("kind"), "the target has no kind %s in %s: correct it, or leave the object out%s", o.Kind, o.APIVersion, elsewhere(p, o))
		}
		return
	}
	if isLocal(o) {
		return
	}
	switch k := s.kind(p, o.APIVersion, o.Kind); {
	case k.serves(o.APIVersion):
		// A kind in one of Kubernetes's own versions is newer than the data, not custom.
		if k.definitionOf(o.APIVersion) == nil && len(lifecycle.Kinds(o.APIVersion)) == 0 {
			s.sources.Unchecked.add(o, k.err)
		}
	case k.current == nil && (k.err != nil || !targetcrds.Complete(p.Target)):
		s.sources.Unchecked.add(o, k.err)
	case len(k.served()) > 0, len(s.routes(p, o.APIVersion, o.Kind)) > 0 && p.Runs(VersionName, o):
		// That is custom-version's to tell.
	case k.current != nil:
		p.Unfixed(o, o.Root().Key("kind"), "the CRD %s serves no version: update it, or leave the object out", k.current.Name)
	default:
		p.Unfixed(o, o.Root().Key("kind"), "no CRD defines %s in %s: install its CRD first, or leave the object out%s", o.Kind, k.Group, elsewhere(p, o))
	}
}

// isBuiltInOrGone reports whether an object is one that api-version answers for.
func isBuiltInOrGone(p *engine.Pass, o *engine.Object) bool {
	kinds := lifecycle.Kinds(o.APIVersion)
	remains := func(kind string) bool {
		return lifecycle.StatusIn(p.Target.Minor(), o.APIVersion, kind) != lifecycle.Removed
	}
	return lifecycle.BuiltIn(o.APIVersion, o.Kind) || len(kinds) > 0 && !slices.ContainsFunc(kinds, remains)
}

// elsewhere names a kind of the same name in another group. That is as often
// another project's as the same one's, so it is the user who has to say.
func elsewhere(p *engine.Pass, o *engine.Object) string {
	var others []string
	for _, entry := range p.Target.APIVersions() {
		if apiVersion, found := strings.CutSuffix(entry, "/"+o.Kind); found {
			others = append(others, apiVersion)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "; the target has a " + o.Kind + " in " + suggest.Some(others, ", ") + ": if that is the same API, list the move under renames"
}
