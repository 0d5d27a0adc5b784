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
		Summary: "Carries a setting that the target ignores to its successor",
		Doc: `The server accepts many settings that do nothing any more. Waking one changes pods that run today,
so by default this rule only gives advice. Enabled, it carries over the three whose successor is right on
every cluster, and leaves the old form in place:

- A seccomp annotation becomes a ` + "`" + `seccompProfile` + "`" + `, from 1.27.
- A Service's ` + "`" + `tolerate-unready-endpoints` + "`" + ` becomes ` + "`" + `publishNotReadyAddresses` + "`" + `, from 1.19.
- A toleration of the ` + "`" + `master` + "`" + ` taint gains its ` + "`" + `control-plane` + "`" + ` twin, from 1.24.

Where the right repair depends on the cluster, or the old form still works, it stays advice:
` + "`" + `critical-pod` + "`" + ` and other alpha annotations, old node labels, AppArmor annotations,
` + "`" + `kubernetes.io/ingress.class` + "`" + `, the storage class annotation, removed volume plugins and the Docker socket.

It also foretells the server's warnings about values without the effect that they seem to have: a pull
secret with no name, a term with no ` + "`" + `labelSelector` + "`" + `, a fraction of a byte, ports and volume paths that
clash, what a headless Service ignores, an ambiguous address, and a workload's name that is no DNS label.

Under Argo CD's plugin alone, and without being enabled, it writes ` + "`" + `apiVersion` + "`" + ` and ` + "`" + `kind` + "`" + ` into a
StatefulSet's claim templates. The server adds them, and Argo CD would show that as drift for ever.`,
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
				l.advise(dead.at, "%s: add %s, as --enable %s does", dead.fault, dead.successor, DeadFieldName)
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
