package fields

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// UndeclaredName is the name of Undeclared's rule.
const UndeclaredName = custom.UndeclaredName

// Undeclared drops fields that the API does not declare.
func Undeclared(finder podspecs.Finder) engine.Rule {
	return engine.Rule{
		Name:    UndeclaredName,
		Summary: "Drops fields that the API does not declare",
		Doc: "A plain create ignores such a field, and server-side apply refuses it. The rule is off by default, because it would hide a " +
			"typo such as `resource:` for `resources:`.\n\n" +
			"Dropping a field is `lossy` in a label selector, or if another release or version reads it. A field stays, as `unfixed`, if " +
			"it belongs to an older apiVersion, or if chartshim has no data for the target. Free-form fields and unknown schemas are left " +
			"alone.",
		Link:           "https://kubernetes.io/docs/reference/using-api/api-concepts/#field-validation",
		RefusedByApply: true,
		OptIn:          true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  securityContext:
    enabled: true
    fsGroup: 1000
  containers:
    - name: web
      image: example.com/web:1.0
`},
		Needs: engine.Needs{CRDBodies: true},
		Each: func(p *engine.Pass, o *engine.Object) {
			dropPrunedFields(p, o, finder)
			dropUndeclaredFields(p, o)
		},
		Advise: adviseOfUndeclaredFields,
	}
}

func adviseOfUndeclaredFields(p *engine.Pass, o *engine.Object) {
	minor := p.Target.Minor()
	if p.Runs(UndeclaredName, o) || !p.Target.Serves(o.APIVersion, o.Kind) || minor < lifecycle.Oldest || minor > lifecycle.Newest {
		return
	}
	root := o.Root()
	if manifest.IsV1CRD(root) && o.Given().APIVersion == o.APIVersion {
		// Its body is not always parsed, and the advice must not depend on that.
		head := *root
		head.Content = slices.Clone(root.Content)
		head.Delete("spec", "status")
		root = &head
	}
	for _, f := range schema.UndeclaredFields(root, o.APIVersion, o.Kind, minor) {
		p.Advise(o, f.Key, "%s is not declared in 1.%d, so Helm 3 ignores it and Helm 4 refuses it: correct it, or drop it with CHARTSHIM_ENABLE=%s%s",
			f.Path, minor, UndeclaredName, f.Hint)
	}
}

func dropUndeclaredFields(p *engine.Pass, o *engine.Object) {
	if !p.Target.Serves(o.APIVersion, o.Kind) {
		return
	}
	unwanted := map[*tree.Node]map[string]bool{}
	undeclared := schema.UndeclaredFields(o.Root(), o.APIVersion, o.Kind, p.Target.Minor())
	keepOldBody := len(undeclared) > 0 && awaitsConversion(p, o)
	for _, field := range undeclared {
		if !reportUndeclared(p, o, field, keepOldBody) {
			continue
		}
		if unwanted[field.Parent] == nil {
			unwanted[field.Parent] = map[string]bool{}
		}
		unwanted[field.Parent][field.Key.Value] = true
	}
	for parent, keys := range unwanted {
		parent.DeleteFields(func(key string, _ *tree.Node) bool { return keys[key] })
	}
	if len(unwanted) > 0 {
		apis.DropBlanks(p, o) // those fields may have been all that their parent held
	}
}

// awaitsConversion reports whether fields of an older apiVersion would be the
// body of o, rather than leftovers beside a body that is current.
func awaitsConversion(p *engine.Pass, o *engine.Object) bool {
	if manifest.IsV1CRD(o.Root()) {
		return len(o.Root().All("spec.versions[].schema")) == 0
	}
	return apis.LeavesOldBody(p, o)
}

// reportUndeclared gives a field its finding, and reports whether to drop it.
func reportUndeclared(p *engine.Pass, o *engine.Object, f schema.Undeclared, keepOldBody bool) bool {
	switch minor := p.Target.Minor(); {
	case minor < lifecycle.Oldest || minor > lifecycle.Newest:
		p.Unfixed(o, f.Key, "left %s, which 1.%d may declare, as chartshim knows only 1.%d to 1.%d: remove it if the server refuses it",
			f.Path, minor, lifecycle.Oldest, lifecycle.Newest)
		return false
	case f.OlderVersion != "" && keepOldBody:
		p.Unfixed(o, f.Key, "left %s, which belongs to %s: rewrite it for %s", f.Path, f.OlderVersion, o.APIVersion)
		return false
	case f.OlderVersion != "":
		p.Lossy(o, f.Key, "dropped %s, which is left over from %s and has no effect in %s", f.Path, f.OlderVersion, o.APIVersion)
	case f.NewerVersion != "":
		p.Lossy(o, f.Key, "dropped %s, which %s does not declare: use %s to keep it", f.Path, o.APIVersion, f.NewerVersion)
	case f.Releases.First > minor:
		p.Lossy(o, f.Key, "dropped %s, which takes effect only from Kubernetes 1.%d", f.Path, f.Releases.First)
	case f.Releases != lifecycle.Span{}:
		p.Lossy(o, f.Key, "dropped %s, which takes effect only up to Kubernetes 1.%d", f.Path, f.Releases.Last)
	case f.InSelector:
		p.Lossy(o, f.Key, "dropped %s, which does not narrow the selector: labels belong under matchLabels", f.Path)
	default:
		p.Fixed(o, f.Key, "dropped %s, which the API does not declare%s", f.Path, f.Hint)
	}
	return true
}
