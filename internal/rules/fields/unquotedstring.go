// Package fields holds the rules that hold single fields against the API's schema.
package fields

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/schema"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// UnquotedString quotes what the API wants as text.
func UnquotedString(finder podspecs.Finder) engine.Rule {
	return engine.Rule{
		Name:          "unquoted-string",
		RefusedAlways: true,
		Summary:       "Quotes a number or boolean where the API expects a string",
		Doc: "The rule quotes the value as it was written, in every string field of a known schema. It also quotes an item of `command` or " +
			"`args` that ends in a colon, which YAML reads as a map.\n\n" +
			"Three cases are `unfixed`: an item with `: ` inside, which may be two arguments; a number in a base64 field, which was " +
			"probably never encoded; and a number with `format: int-or-string`, which an operator would take for a name.",
		Link:           "https://helm.sh/docs/chart_best_practices/values/#make-types-clear",
		RefusedByApply: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  labels:
    version: 1.10
data:
  port: 8080
  debug: yes
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			quoteNonStrings(p, o, finder)
			quoteArguments(p, o, finder)
		},
	}
}

func quoteNonStrings(p *engine.Pass, o *engine.Object, finder podspecs.Finder) {
	quote := func(found []schema.NonString, within string) {
		for _, n := range found {
			written := "a number"
			_, isBool := n.Value.Bool()
			if isBool {
				written = "a boolean"
			}
			if n.Base64 {
				p.Unfixed(o, n.Value, "%s%s is %s where the API wants base64: encode it, or quote it if it is encoded", n.Path, within, written)
				continue
			}
			if n.IntOrString && !isBool {
				p.Unfixed(o, n.Value, "%s is a number where the CRD takes only text, and quoted it would be read as a name: "+
					"give a name, or update the CRD to x-kubernetes-int-or-string", n.Path)
				continue
			}
			n.Value.SetText(n.Value.Text())
			p.Fixed(o, n.Value, "quoted %s%s, %s where the API wants text", n.Path, within, written)
		}
	}
	root, minor := o.Root(), p.Target.Minor()
	// The body of a v1 CRD is not always parsed, and the result must not depend on that.
	if _, builtIn := lifecycle.Exists(o.APIVersion, o.Kind); builtIn && !manifest.IsV1CRD(root) {
		quote(schema.NonStrings(root, o.APIVersion, o.Kind, minor), "")
		return
	}
	quote(schema.NonStringsInMetadata(root, minor), "")
	declared := nonStringsBySchema(root, finder.LikelySchema(p, o))
	quote(declared, "")
	for _, spec := range finder.Named(p, o) {
		quote(slices.DeleteFunc(schema.NonStringsInPodSpec(spec, minor), func(n schema.NonString) bool {
			return slices.ContainsFunc(declared, func(told schema.NonString) bool { return told.Value == n.Value })
		}), " of a pod spec")
	}
}

func nonStringsBySchema(root *tree.Node, custom *crd.Schema) []schema.NonString {
	var found []schema.NonString
	custom.Walk(root, func(n *tree.Node, s *crd.Schema, path crd.Path) {
		if n.IsScalar() && !n.IsString() && s.WantsText() {
			found = append(found, schema.NonString{Value: n, Path: path.String(), Base64: s.WantsBase64(), IntOrString: s.MeansIntOrString()})
		}
	})
	return found
}
