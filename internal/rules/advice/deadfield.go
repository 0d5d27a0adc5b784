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
		Doc: "Making an ignored setting work again changes running pods, so read the advice first. Once enabled, the rule makes three " +
			"repairs, and keeps the old form:\n\n" +
			"- From 1.27, a seccomp annotation becomes a `seccompProfile`.\n" +
			"- From 1.19, `tolerate-unready-endpoints` becomes `publishNotReadyAddresses`.\n" +
			"- From 1.24, a toleration of the `master` taint is copied for `control-plane`.\n\n" +
			"It only advises where the right repair depends on the cluster, or the old form still works: alpha and AppArmor annotations, " +
			"old node labels, the ingress and storage class annotations, removed volume plugins and the Docker socket.\n\n" +
			"It also advises on values that the server would warn of, such as a pull secret with no name, an affinity term with no " +
			"`labelSelector`, a fraction of a byte, clashing ports or paths, and an ambiguous IP address.\n\n" +
			"Under Argo CD, it always writes `apiVersion` and `kind` into a StatefulSet's claim templates, which would otherwise show as " +
			"drift.",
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
