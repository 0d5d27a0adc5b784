package advice

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// DeadFieldName is the name of DeadField's rule.
const DeadFieldName = "dead-field"

// DeadFields adjusts that rule.
type DeadFields struct {
	Pods podspecs.Finder
	// Enabled says that the user asked for the rule by name.
	Enabled bool
	// ArgoCD says that Argo CD will apply the result.
	ArgoCD bool
}

// DeadField advises of settings that have no effect, or are about to have none.
func DeadField(c DeadFields) engine.Rule {
	return engine.Rule{
		Name:    DeadFieldName,
		Summary: "Copies a setting that the target cluster ignores to the field that replaced it",
		Doc: "Making an ignored setting work again changes running pods: a seccomp profile may start to apply, or pods may move to the " +
			"control plane. So read the advice first. If you enable the rule, it repairs the three settings whose replacement is right " +
			"on every cluster, and leaves the old form in place:\n\n" +
			"- From 1.27, a seccomp annotation becomes a `seccompProfile`.\n" +
			"- From 1.19, a Service's `tolerate-unready-endpoints` annotation becomes `publishNotReadyAddresses`.\n" +
			"- From 1.24, a pod that tolerates the `master` taint gets the same toleration for the `control-plane` taint.\n\n" +
			"The rule only ever gives advice if the right repair depends on the cluster, or if the old form still works. That applies " +
			"to `critical-pod` and other alpha annotations, old node labels, AppArmor annotations, `kubernetes.io/ingress.class`, the " +
			"storage class annotation, removed volume plugins and the Docker socket.\n\n" +
			"It also gives advice about values that the server would warn of: a pull secret without a name, an affinity or spread term " +
			"without a `labelSelector`, a quantity that is a fraction of a byte, ports or volume paths that clash, fields that a " +
			"headless Service ignores, an ambiguous IP address, and a workload name that is not a DNS label.\n\n" +
			"Under the Argo CD plugin, the rule makes one change even if you have not enabled it: it writes `apiVersion` and `kind` " +
			"into a StatefulSet's claim templates. The server adds those fields, and Argo CD would otherwise always show them as drift.",
		Link:  "https://kubernetes.io/docs/reference/labels-annotations-taints/",
		OptIn: !c.ArgoCD,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
    scheduler.alpha.kubernetes.io/critical-pod: ""
spec:
  containers:
    - name: web
      image: example.com/web:1.0
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			if c.Enabled {
				for _, dead := range c.wakeable(look{p, o}) {
					dead.wake()
					p.Fixed(o, dead.at, "%s: added %s", dead.fault, dead.successor)
				}
			}
			if c.ArgoCD {
				typeClaimTemplates(p, o)
			}
		},
		Advise: func(p *engine.Pass, o *engine.Object) {
			l := look{p, o}
			for _, dead := range c.wakeable(l) {
				l.advise(dead.at, "%s: add %s, as CHARTSHIM_ENABLE=%s does", dead.fault, dead.successor, DeadFieldName)
			}
			for _, spec := range c.Pods.All(p, o) {
				l.pod(podMetadata(o.Root(), spec), spec)
			}
			l.object()
		},
	}
}

// look is one object under inspection.
type look struct {
	p *engine.Pass
	o *engine.Object
}

func (l look) from(minor int) bool { return l.p.Target.Minor() >= minor }

func (l look) advise(at *tree.Node, format string, args ...any) { l.p.Advise(l.o, at, format, args...) }

// podMetadata returns the metadata that stands beside a pod spec.
func podMetadata(root, spec *tree.Node) (metadata *tree.Node) {
	if template := root.Get("spec", "template"); template.Get("spec") == spec {
		return template.Get("metadata")
	}
	root.Walk(func(n *tree.Node) {
		if n.Get("spec") == spec {
			metadata = n.Get("metadata")
		}
	})
	return metadata
}

func typeClaimTemplates(p *engine.Pass, o *engine.Object) {
	if o.Kind != "StatefulSet" || o.APIVersion != "apps/v1" {
		return
	}
	for _, claim := range o.Root().All("spec.volumeClaimTemplates[]") {
		if !claim.IsMap() || claim.Get("apiVersion") != nil && claim.Get("kind") != nil {
			continue
		}
		claim.PutBefore("metadata", tree.F("apiVersion", tree.String("v1")), tree.F("kind", tree.String("PersistentVolumeClaim")))
		p.Fixed(o, claim, "wrote apiVersion and kind into the claim template %q: the server adds them, which Argo CD shows as drift", claim.Get("metadata", "name").Text())
	}
}
