package fields

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ReencodingName is the name of Reencoding's rule.
const ReencodingName = "helm-reencoding"

func isBlock(n *tree.Node) bool {
	return n.IsString() && n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

// Unharmed returns an object as its template wrote it, or nil where that
// is not known. It is from another run, whose random values and lookups may differ.
type Unharmed func(*engine.Object) *tree.Node

// Reencoding reports or undoes what Helm 4 did to a stream. unharmed may be nil.
func Reencoding(unharmed Unharmed) engine.Rule {
	return engine.Rule{
		Name:    ReencodingName,
		Summary: "Restores or reports a value that Helm 4 changed on its way to the post-renderer",
		Doc: "Helm 4 encodes the YAML anew around any post-renderer. That adds newlines to a folded (`>`) block with a more-indented line, " +
			"which can break a script after a `\\`. It also turns `{key: }` into an empty string, and can change the newline that ends a " +
			"template.\n\n" +
			"Both `chartshim helm` and the post-renderer restore the chart's text from a second render, and keep the real run's random " +
			"values. A text that cannot be restored stops the run. Write it as a literal (`|`) block.",
		Link:    "https://helm.sh/docs/topics/advanced/#post-rendering",
		OfInput: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  annotations:
    postrenderer.helm.sh/postrender-filename: web/templates/script.yaml
data:
  run: >
    serve \

      --port 80
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			if !o.FromHelm4() {
				return
			}
			var original *tree.Node
			if unharmed != nil {
				original = unharmed(o)
			}
			restoreAnnotations(p, o, original)
			restore(p, o, o.Root(), original)
		},
	}
}

// restoreAnnotations brings back those that were an alias, which Helm drops as it adds its own.
func restoreAnnotations(p *engine.Pass, o *engine.Object, original *tree.Node) {
	annotations := o.Root().Get("metadata", "annotations")
	written, own := original.Get("metadata", "annotations"), original.Get("metadata").Key("annotations")
	for key, value := range written.Fields() {
		// What an alias stands for keeps the place of its anchor, which comes before it.
		at := written.Key(key)
		isAliased := at.Line < own.Line || at.Line == own.Line && at.Column < own.Column
		if isAliased && value.IsScalar() && annotations.Default(key, tree.String(value.Text())) {
			p.Fixed(o, nil, "put back the annotation %s, which Helm 4 dropped on its way to the post-renderer", key)
		}
	}
}

// restore walks n beside its original. Any other difference is a random value's.
func restore(p *engine.Pass, o *engine.Object, n, original *tree.Node) {
	switch {
	case n.IsMap():
		for key, value := range n.Fields() {
			if original.Key(key) != nil && original.Style&yaml.FlowStyle != 0 && original.Get(key) == nil && value.IsString() && value.Text() == "" {
				p.Fixed(o, value, "put back the null of %s, which Helm 4 made an empty string on its way to the post-renderer", key)
				*value = *tree.Null()
			}
			restore(p, o, value, original.Get(key))
		}
	case n.IsList():
		for i := range n.Len() {
			var item *tree.Node
			if original.IsList() && original.Len() == n.Len() {
				item = original.Item(i)
			}
			restore(p, o, n.Item(i), item)
		}
	case isBlock(n), n.IsString() && isBlock(original): // Helm quotes one with a space at a line's end
		restoreBlock(p, o, n, original)
	case original.IsString() && n.IsScalar() && !n.IsString() && n.Text() == original.Text():
		p.Fixed(o, n, "quoted a text whose tag Helm 4 dropped on its way to the post-renderer")
		n.SetText(n.Text())
	}
}

func restoreBlock(p *engine.Pass, o *engine.Object, n, original *tree.Node) {
	folded := n.Style&yaml.FoldedStyle != 0
	atRisk := folded && (strings.Contains(n.Value, "\n ") || strings.Contains(n.Value, "\n\t") || strings.HasSuffix(n.Value, "\n\n"))
	text, known := withBreaksOf(original.Text(), n.Value)
	known = known && original.IsString() && original.Style&yaml.FoldedStyle != 0
	if !folded { // only the newlines at a document's end are at risk
		body := strings.TrimRight(n.Value, "\n")
		text = body + original.Text()[len(strings.TrimRight(original.Text(), "\n")):]
		known = isBlock(original) && strings.Count(text, "\n") == strings.Count(original.Text(), "\n")
	}
	switch {
	case known && (atRisk || text != n.Value || strings.HasSuffix(text, "\n\n")):
		p.Fixed(o, n, "kept the newlines of a block of text, which Helm 4 changes around a post-renderer")
		// The second encoding leaves a literal block alone, but for blank lines at its end.
		quoted := text == n.Value || strings.HasSuffix(text, "\n\n")
		if *n = *tree.String(text); quoted {
			n.Style = yaml.DoubleQuotedStyle
		}
	case atRisk:
		p.Lossy(o, n, "Helm 4 adds newlines to this folded (>) text under any post-renderer, which can break a script; "+
			"write it as a literal (|) block, install with Helm 3, or use `chartshim helm` with no other post-renderer")
	}
}

// withBreaksOf returns harmed with the line breaks of original, which was rendered
// in another run, and so may hold other random values. It fails where the two
// differ in more than those and the one newline that Helm adds.
func withBreaksOf(original, harmed string) (string, bool) {
	if slices.Equal(strings.Fields(original), strings.Fields(harmed)) && original != "" {
		return original, true
	}
	isIndented := func(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }
	var text strings.Builder
	for original != "" || harmed != "" {
		was, wasBreaks := cutLine(&original)
		line, breaks := cutLine(&harmed)
		// At the end of a document, Helm also trims and adds blank lines.
		if added := breaks - wasBreaks; (was == "") != (line == "") || isIndented(was) != isIndented(line) || added != 0 && added != 1 && harmed != "" {
			return "", false
		}
		text.WriteString(line + strings.Repeat("\n", wasBreaks))
	}
	return text.String(), true
}

// cutLine takes a line off text, and counts the newlines after it.
func cutLine(text *string) (line string, breaks int) {
	line, _, _ = strings.Cut(*text, "\n")
	rest := strings.TrimLeft((*text)[len(line):], "\n")
	breaks, *text = len(*text)-len(line)-len(rest), rest
	return line, breaks
}
