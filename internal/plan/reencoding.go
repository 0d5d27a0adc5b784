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
func MayBeDamaged(stream string, objects []*object.Object, repaired *engine.Result) bool {
	return slices.ContainsFunc(repaired.Findings, isReencoding) || strings.Contains(stream, ": ''}") || strings.Contains(stream, ": '', ") ||
		slices.ContainsFunc(objects, func(o *object.Object) bool { _, value := lastField(o.Root); return isOpenBlock(value) })
}

// lastField returns the scalar that ends a document. An item of a list has no key.
func lastField(n *tree.Node) (key string, value *tree.Node) {
	for ; n.Len() > 0; n = (*tree.Node)(n.Content[len(n.Content)-1]) {
		if key = ""; n.IsMap() {
			key = n.Content[len(n.Content)-2].Value
		}
	}
	return key, n
}

// isOpenBlock reports whether a value is a block of text with no newline at its end. Helm quotes some blocks.
func isOpenBlock(n *tree.Node) bool {
	return n.IsString() && !strings.HasSuffix(n.Text(), "\n") && (n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Text(), "\n"))
}

// headerOfLastBlock is empty unless the templates show how an open block at an object's end was written.
// That is trusted only where a newline bears on no more than the count of changes, as in a ConfigMap that may change.
func (b *builder) headerOfLastBlock(o *object.Object) string {
	key, value := lastField(o.Root)
	if !o.Is("ConfigMap", "Secret") || o.Events != nil || o.Root.Get("immutable") != nil || !isOpenBlock(value) {
		return ""
	}
	return b.Chart.BlockHeaders[key]
}

// restoreEndings is for a run that may need no post-renderer, so that Helm sends the text as it is written. It saves a render.
func (b *builder) restoreEndings() {
	lacksNewline := func(o *object.Object) bool { header := b.headerOfLastBlock(o); return header == "|" || header == ">" }
	if !b.Chart.Reencodes || b.Chart.PostRendered || b.Chart.Original != "" || !slices.ContainsFunc(b.Next.Resources, lacksNewline) {
		return
	}
	b.Next, _ = b.Parser().Parse(engine.File{Text: b.next.Stream}) // later plans share the one that has been parsed
	for _, o := range b.Next.Resources {
		if _, value := lastField(o.Root); lacksNewline(o) {
			value.SetText(value.Text() + "\n")
		}
	}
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
