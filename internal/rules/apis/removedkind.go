package apis

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// RemovedKindName is the name of RemovedKind's rule.
const RemovedKindName = "removed-kind"

// RemovedKind drops what has no successor.
func RemovedKind() engine.Rule {
	return engine.Rule{
		Name:    RemovedKindName,
		Summary: "Drops PodSecurityPolicy where it is gone, and says what protection went with it",
		Doc: "Kubernetes 1.25 removed PodSecurityPolicy, and no object succeeds it, so a chart that has one cannot be " +
			"installed. This rule drops it, as `lossy`: nothing limits those pods any more, and they no longer get the " +
			"user, groups or capabilities that the policy filled in.\n\n" +
			"The finding names the nearest Pod Security level. To enforce it, label the namespace " +
			"`pod-security.kubernetes.io/enforce=LEVEL`. A Role that names the policy is still valid, and stays.",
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
	message := "dropped, with " + lost + ", as the target has no PodSecurityPolicy; " +
		"for the nearest protection, label the namespace pod-security.kubernetes.io/enforce=" + convert.PodSecurityLevel(spec)
	p.Drop(engine.Lossy, o, o.Root().Key("kind"), message,
		"the target does not serve this kind, but dropping it would leave nothing in the stream; delete it where it is written")
}
