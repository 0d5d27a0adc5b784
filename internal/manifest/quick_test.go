package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func dump(root *yaml.Node) string {
	var text strings.Builder
	walkSyntax(root, func(n *yaml.Node) {
		fmt.Fprintln(&text, n.Kind, n.Tag, n.Style, n.Line, n.Column, len(n.Content), n.Anchor, fmt.Sprintf("%q", n.Value))
	})
	return text.String()
}

// checkShortcut reports whether the quick parser took text, and fails unless
// it then gave kyaml's tree, on which every finding depends, and what Kubernetes
// reads, on which the check of each repair depends.
func checkShortcut(t *testing.T, text []byte) bool {
	t.Helper()
	if !utf8.Valid(text) { // Split refuses it
		return false
	}
	quick := parseQuickly(text, &arena{})
	if quick == nil {
		return false
	}
	full, err := parseYAML(text)
	if err != nil {
		t.Fatalf("took %q, of which kyaml says %v", text, err)
	}
	if annotate(full, text, 0); dump(quick) != dump(full) {
		t.Fatalf("read %q as\n%s\nwant\n%s", text, dump(quick), dump(full))
	}
	document := &Document{stream: &Stream{limits: Limits{}.withDefaults()}, text: text}
	if flat, err := (&flattener{document: document}).flatten(quick); err == nil && !hasAmbiguousKey(quick) && !decodesAs(text, flat, false) {
		t.Fatalf("Kubernetes does not read %q as %s", text, asJSON(flat))
	}
	return true
}

// hasAmbiguousKey spots a key that is no string but is spelt like one beside it,
// such as 7 and "7", of which Kubernetes keeps either, or a fraction, which it rounds.
func hasAmbiguousKey(root *yaml.Node) (found bool) {
	walkSyntax(root, func(n *yaml.Node) {
		tags := map[string]string{}
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			key := n.Content[i]
			other, seen := tags[keyName(key)]
			found = found || key.Tag == yaml.NodeTagFloat || seen && other != key.Tag
			tags[keyName(key)] = key.Tag
		}
	})
	return found
}

func TestQuickParserGivesKyamlsTreeOrDeclines(t *testing.T) {
	var taken uint64
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 4))
		text := []byte((&generator{Rand: r, plain: true, everyday: true}).document())
		if !checkShortcut(t, text) {
			continue
		}
		taken++
		for range 20 {
			at := r.IntN(len(text))
			typo := pick(r, "", " ", "\n", "\t", ":", ": ", "-", "- ", "#", " #", "'", `"`, "\\", "|", "[", "]", "}", ",", "&a ", "? ", "\n  ")
			checkShortcut(t, slices.Concat(text[:at], []byte(typo), text[at+r.IntN(2):]))
		}
	}
	if taken < *seeds/5 {
		t.Errorf("the shortcut took only %d of %d documents", taken, *seeds)
	}
}

var foldedQuotes = []string{
	"a: 'b: c,\n  it''s d'\ne: f\n", "a:\n- \"b \\\" \n\n   \n  c\\n\n  \" # d\n", "a:\n  '\n  b\n\n  '\nc: 1\n",
}

func TestQuickParserTakesQuotesOverSeveralLines(t *testing.T) {
	for _, text := range foldedQuotes {
		if !checkShortcut(t, []byte(text)) {
			t.Errorf("declined %q", text)
		}
		for at := range text {
			for _, typo := range []string{" ", "\n", "\t", "\\", "'", `"`, ":", "#", "\n---\n"} {
				checkShortcut(t, []byte(text[:at]+typo+text[at:]))
				checkShortcut(t, []byte(text[:at]+typo+text[at+1:]))
			}
		}
	}
}

func FuzzQuickParser(f *testing.F) {
	for _, text := range foldedQuotes {
		f.Add([]byte(text))
	}
	addSeeds(f, func(text string) { f.Add([]byte(text)) })
	f.Fuzz(func(t *testing.T, text []byte) { checkShortcut(t, text) })
}
