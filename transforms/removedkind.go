package transforms

import (
	"strings"

	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

var removedKind = Rule{
	Name:    "removed-kind",
	Summary: "Drops PodSecurityPolicy where it is gone, and says what protection went with it",
	Doc: "Kubernetes 1.25 removed PodSecurityPolicy, and no object succeeds it, so a chart that has one cannot be " +
		"installed. This rule drops it, as `lossy`: nothing limits those pods any more, and they no longer get the " +
		"user, groups or capabilities that the policy filled in.\n\n" +
		"The finding names the nearest Pod Security level. To enforce it, label the namespace " +
		"`pod-security.kubernetes.io/enforce=LEVEL`. A Role that names the policy is still valid, and stays.",
	Link: "https://kubernetes.io/docs/tasks/configure-pod-container/migrate-from-psp/",
	Example: Example{KubeVersion: "1.34", Input: `apiVersion: policy/v1beta1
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
	each: dropPodSecurityPolicy,
}

func dropPodSecurityPolicy(p *pass, o *object) {
	if o.kind != "PodSecurityPolicy" || o.group() != "policy" && o.group() != "extensions" ||
		p.target.Serves(o.apiVersion, o.kind) || p.target.Serves("policy/v1beta1", o.kind) {
		return
	}
	spec := o.root().Get("spec")
	lost := "its limits on pods"
	if defaults := convert.PodDefaults(spec); defaults != nil {
		lost += " and its defaults for " + strings.Join(defaults, ", ")
	}
	p.lossy(o, o.root().Key("kind"), "dropped, with %s, as the target has no PodSecurityPolicy; "+
		"for the nearest protection, label the namespace pod-security.kubernetes.io/enforce=%s", lost, convert.PodSecurityLevel(spec))
	o.drop()
}
