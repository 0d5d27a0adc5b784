package plan

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

func isReencoding(f engine.Finding) bool { return f.Rule == fields.ReencodingName }

// MayBeDamaged reports whether Helm 4's encoding shows in a stream, or may: a null in
// braces becomes an empty string, and a text that ends its document can lose its last newline.
func MayBeDamaged(stream string, objects object.Set, repaired *engine.Result) bool {
	return slices.ContainsFunc(repaired.Findings, isReencoding) || strings.Contains(stream, ": ''}") || strings.Contains(stream, ": '', ") ||
		slices.ContainsFunc(objects.All(), func(o *object.Object) bool { return endsInOpenBlock(o.Root) })
}

// endsInOpenBlock reports whether the last value is a block of text with no newline at its end. Helm quotes some blocks.
func endsInOpenBlock(n *tree.Node) bool {
	var last *tree.Node
	for _, value := range n.Fields() {
		last = value
	}
	if n.IsList() && n.Len() > 0 {
		last = n.Item(n.Len() - 1)
	}
	if last != nil {
		return endsInOpenBlock(last)
	}
	text := n.Text()
	return n.IsString() && !strings.HasSuffix(text, "\n") && (n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(text, "\n"))
}

// StopAtDamage keeps a text that could not be restored from the cluster.
func StopAtDamage(result *engine.Result) {
	for i, f := range result.Findings {
		result.Findings[i].Stops = f.Stops || isReencoding(f) && f.Outcome != engine.Fixed
	}
}

// Unharmed looks objects up in the original render. A name with a random part differs from one render
// to the next, so it takes the object of the same template and kind whose name is most alike.
func Unharmed(original []*object.Object, namespace string) fields.Unharmed {
	if len(original) == 0 {
		return nil
	}
	return func(o *engine.Object) (found *tree.Node) {
		id, best := object.IDOf(o.Given(), namespace), -1
		for _, candidate := range original {
			if candidate.Kind != id.Kind || candidate.Annotation(engine.HelmHookAnnotation) != o.Root().Get("metadata", "annotations", engine.HelmHookAnnotation).Text() {
				continue
			}
			if candidate.ID == id {
				return candidate.Root
			}
			if alike := likeness(candidate.Name, id.Name); candidate.Source == o.Source() && alike > best {
				found, best = candidate.Root, alike
			}
		}
		return found
	}
}

// likeness counts the places at which two names agree.
func likeness(a, b string) (count int) {
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			count++
		}
	}
	return count
}
