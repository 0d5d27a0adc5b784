package plan

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/fields"
)

func isReencoding(f engine.Finding) bool { return f.Rule == fields.ReencodingName }

// MayBeDamaged reports whether Helm 4's encoding shows in a stream, or may: a null in braces becomes an empty string.
func MayBeDamaged(stream string, result *engine.Result) bool {
	return slices.ContainsFunc(result.Findings, isReencoding) || strings.Contains(stream, ": ''}") || strings.Contains(stream, ": '', ")
}

// losesNewline reports whether a text differs only by its last newline, which Helm 4 takes off at the end of a document.
func losesNewline(before, after *tree.Node) bool {
	for key, value := range after.Fields() {
		if losesNewline(before.Get(key), value) {
			return true
		}
	}
	if last := after.Len() - 1; after.IsList() && before.IsList() && last >= 0 && last < before.Len() {
		return losesNewline(before.Item(last), after.Item(last))
	}
	return after.IsString() && before.Text() != after.Text() && strings.TrimRight(before.Text(), "\n") == after.Text()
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
