package duplicates

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// Resource drops a second copy of an object.
func Resource() engine.Rule {
	return engine.Rule{
		Name:    "duplicate-resource",
		Summary: "Drops an identical second copy of an object",
		Doc: "A chart and its subchart can render the same object, and a plain create refuses the second. A copy that differs is only " +
			"reported. Hooks are left alone, because a hook may share its name with another object.",
		Link:           "https://kubernetes.io/docs/concepts/overview/working-with-objects/names/",
		RefusedByApply: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `# Source: web/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
---
# Source: web/charts/worker/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
`},
		// This runs before the rules that look for an object by its name. Their
		// repairs can make two objects equal, so it looks again at the end.
		Across: func(p *engine.Pass, _ []*engine.Object) { dropCopies(p, func(_, _ *engine.Object) {}) },
		Last: func(p *engine.Pass) {
			dropCopies(p, func(first, o *engine.Object) {
				p.Unfixed(o, nil, "a different object of this name is in %s; rename or remove one of them", first.Place())
			})
		},
	}
}

func dropCopies(p *engine.Pass, differs func(first, o *engine.Object)) {
	type identity struct {
		lifecycle.GroupKind
		namespace, name string
	}
	previous := map[identity]*engine.Object{}
	for _, o := range p.Objects() {
		if o.Name == "" || o.Hook != "" {
			continue
		}
		id := identity{o.GroupKind(), o.Namespace, o.Name}
		// Only the copy just before counts: in A, B, A the last A decides what is applied.
		switch first := previous[id]; {
		case p.Exempts(o): // it is applied too, so it parts the copies around it
			previous[id] = nil
		case first == nil:
			previous[id] = o
		case p.Equal(first, o):
			p.Drop(engine.Fixed, o, nil, "dropped this identical copy of the object in "+first.Place(), "")
		default:
			differs(first, o)
			previous[id] = o
		}
	}
}
