package apis

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// RemovedKindName is the name of RemovedKind's rule.
const RemovedKindName = "removed-kind"

// RemovedKind drops what has no successor.
func RemovedKind() engine.Rule {
	return engine.Rule{
		Name:          RemovedKindName,
		RefusedAlways: true,
		Summary:       "Drops a PodSecurityPolicy that the cluster no longer serves, and says what protection is lost",
		Doc: "Kubernetes 1.25 removed PodSecurityPolicy, with no successor. Dropping it is `lossy`: the pods lose its limits, and the user, " +
			"groups and capabilities that it filled in. A Role that names it stays.\n\n" +
			"The finding names the nearest Pod Security level that admits every pod in the input, for the namespace's label " +
			"`pod-security.kubernetes.io/enforce`. That level can be looser than the policy. The rule cannot see pods that an operator " +
			"creates later.",
		Link: "https://kubernetes.io/docs/tasks/configure-pod-container/migrate-from-psp/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: web
spec:
  runAsUser: {rule: MustRunAsNonRoot}
  volumes: [secret]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
`},
		Each: dropPodSecurityPolicy,
	}
}

func dropPodSecurityPolicy(p *engine.Pass, o *engine.Object) {
	if o.Kind != "PodSecurityPolicy" || o.Group() != "policy" && o.Group() != "extensions" ||
		p.Target.Serves(o.APIVersion, o.Kind) || p.Target.Serves("policy/v1beta1", o.Kind) {
		return
	}
	spec := o.Root().Get("spec")
	lost := "its limits on pods"
	if defaults := convert.PodDefaults(spec); defaults != nil {
		lost += " and its defaults for " + strings.Join(defaults, ", ")
	}
	message := "dropped, with " + lost + ", as the target has no PodSecurityPolicy; " + adviseLevel(p, convert.PodSecurityLevel(spec))
	p.Drop(engine.Lossy, o, o.Root().Key("kind"), message,
		"the target does not serve this kind, but dropping it would leave nothing in the stream; delete it where it is written")
}

// adviseLevel loosens the level that is nearest to a policy until it admits the input's pods.
func adviseLevel(p *engine.Pass, nearest convert.Level) string {
	const label = "for the nearest protection, label the namespace pod-security.kubernetes.io/"
	level, because := nearest, ""
	given := givenPods.Of(p)
	if given.needed > level {
		level, because = given.needed, " ("+(given.needed-1).String()+" would refuse the pods of "+given.neediest+")"
	}
	if level != convert.Privileged && (!given.found || p.Partial()) {
		return label + "warn=" + level.String() + because + ", and enforce that once no pod draws a warning: its pods may be elsewhere, unchecked"
	}
	return label + "enforce=" + level.String() + because
}

// podsOfInput is what the input's pods need. It holds no tree, since those of a large stream would fill the memory.
type podsOfInput struct {
	found    bool
	needed   convert.Level
	neediest string
}

// givenPods finds pods by their shape, so those in custom resources too.
var givenPods = &engine.Survey[podsOfInput]{Learn: func(in engine.Input) (pods podsOfInput) {
	for root := range in.Objects("containers") {
		root.Walk(func(n *tree.Node) {
			if !n.Get("spec", "containers").IsList() {
				return
			}
			pods.found = true
			if needed := convert.PodLevel(n, in.Target().Minor()); needed > pods.needed {
				pods.needed, pods.neediest = needed, root.Get("kind").Text()+"/"+root.Get("metadata", "name").Text()
			}
		})
		if pods.needed == convert.Privileged {
			break // no later pod can need more
		}
	}
	return pods
}}
