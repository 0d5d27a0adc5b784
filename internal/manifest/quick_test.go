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
	quick, plain := parseQuickly(text, &arena{}, Limits{}.nodes())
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
	flat, err := (&flattener{document: document}).flatten(quick)
	if plain && (err != nil || dump(flat.YAML()) != dump(quick)) {
		t.Fatalf("took %q for a plain tree, which flatten changes or refuses (%v)", text, err)
	}
	if err == nil && !hasAmbiguousKey(quick) && !decodesAs(text, flat, false) {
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

var rareForms = []string{
	"a: 'b: c,\n  it''s d'\ne: f\n", "a:\n- \"b \\\" \n\n   \n  c\\n\n  \" # d\n", "a:\n  '\n  b\n\n  '\nc: 1\n",
	"a:\n  - >\nb: |+\n\n   \nc: |-\n# d\ne: |\n",
	"a:\n  b: \"c \\\n d\\\\\n  \\\n\n  e\"\n  f: 'g\\\n h'\n",
	"a: [ # b\n  c, 'd\n  e' ,\n\n# f\n  {g:\n h, i: [j\n ]},\n ] # k\nl:\n- {\n }\n- m\n  n\n",
	"on: a\nb: <<\n", "a: {b: 1, b: 2}\n", "<<: {a: b}\n", "a: b\n\u00a0c: d\n",
}

func TestQuickParserTakesWhatSpansLines(t *testing.T) {
	for _, text := range rareForms {
		if !checkShortcut(t, []byte(text)) {
			t.Errorf("declined %q", text)
		}
		for at := range text {
			for _, typo := range []string{" ", "\n", "\t", "\\", "'", `"`, ":", "#", ",", "- ", "]", "\n---\n"} {
				checkShortcut(t, []byte(text[:at]+typo+text[at:]))
				checkShortcut(t, []byte(text[:at]+typo+text[at+1:]))
			}
		}
	}
}

func FuzzQuickParser(f *testing.F) {
	for _, text := range rareForms {
		f.Add([]byte(text))
	}
	addSeeds(f, func(text string) { f.Add([]byte(text)) })
	f.Fuzz(func(t *testing.T, text []byte) { checkShortcut(t, text) })
}
