// Package advice holds the rules for what a server accepts, but is deprecated,
// suspect or without effect.
package advice

import (
	"fmt"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// DeprecatedAPI names the release that removes an object's API.
func DeprecatedAPI() engine.Rule {
	return engine.Rule{
		Name:    "deprecated-api",
		Summary: "Gives advice about an API that the target cluster serves and a later release removes",
		Doc:     "The advice names that release, and the successor. It also covers Endpoints and ComponentStatus.",
		Link:    "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
		Example: engine.Example{KubeVersion: "1.24", Input: `apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1
`},
		Advise: adviseOfAPI,
	}
}

// deprecatedCoreKinds are deprecated with no removal in sight.
var deprecatedCoreKinds = map[string]struct {
	since   int
	instead string
}{
	"Endpoints":       {33, "write a discovery.k8s.io/v1 EndpointSlice"},
	"ComponentStatus": {19, "leave it out"},
}

func adviseOfAPI(p *engine.Pass, o *engine.Object) {
	at := o.Root().Key("apiVersion")
	if core, ok := deprecatedCoreKinds[o.Kind]; ok && o.APIVersion == "v1" && p.Target.Minor() >= core.since {
		p.Advise(o, at, "v1 %s is deprecated since 1.%d, though no release is set to remove it: %s", o.Kind, core.since, core.instead)
	}
	exists, _ := lifecycle.Exists(o.APIVersion, o.Kind)
	if exists.Last < lifecycle.Newest && exists.Contains(p.Target.Minor()) && p.Target.Serves(o.APIVersion, o.Kind) {
		p.Advise(o, at, "%s is removed in 1.%d: %s", o.APIVersion, exists.Last+1, successor(p, o.Kind, exists.Last+1))
	}
}

// successor words the best version of a kind in the release that removes another.
func successor(p *engine.Pass, kind string, removedIn int) string {
	for _, version := range lifecycle.Versions(kind) {
		switch exists, _ := lifecycle.Exists(version, kind); {
		case !exists.Contains(removedIn):
		case p.Target.Serves(version, kind):
			return "write the object for " + version + ", which the target serves already"
		default:
			return fmt.Sprintf("its successor is %s, from 1.%d", version, exists.First)
		}
	}
	return "nothing takes its place, so plan to do without this " + kind
}
