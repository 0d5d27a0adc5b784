package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	kubeyaml "sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// list writes a List, as YAML in mixed styles or as JSON.
func (g *generator) list() string {
	dash := pick(g.Rand, 0, 2)
	items := "items:" + g.lineEnd()
	for range 1 + g.IntN(4) {
		items += g.commentLines(dash) + strings.Repeat(" ", dash)
		if g.one(4) {
			items += "-" + g.lineEnd() + g.mapping(dash+2, 1, false)
		} else {
			items += "- " + g.mapping(dash+2, 1, true)
		}
	}
	items += g.commentLines(0)
	text := pick(g.Rand, "apiVersion: v1\nkind: List\n"+items, "apiVersion: v1\n"+items+"kind: List\nmetadata:\n  resourceVersion: \"\"\n")
	switch g.IntN(8) {
	case 0:
		return strings.TrimSuffix(text, "\n")
	case 1:
		return strings.ReplaceAll(text, "\n", "\r\n")
	case 2, 3:
		compact, _ := kubeyaml.YAMLToJSON([]byte(text))
		var indented bytes.Buffer
		_ = json.Indent(&indented, compact, "", "    ")
		return pick(g.Rand, string(compact), indented.String()+"\n")
	}
	return text
}

// checkCut edits and drops the items of a List one by one, and holds the result to the whole List's tree.
// It returns false where the List was not cut.
func checkCut(t *testing.T, r *rand.Rand, text []byte) bool {
	t.Helper()
	stream, err := Split("list", text, Limits{AliasNodes: 1000})
	if err != nil || len(stream.Documents) != 1 || !stream.Documents[0].cutIntoItems() {
		return false
	}
	list := stream.Documents[0]
	whole, err := list.Parse()
	if err != nil {
		if !slices.ContainsFunc(list.cut.items, func(item *Document) bool { _, err := item.Parse(); return err != nil }) {
			t.Fatalf("every item passes, though the whole is refused with %v:\n%s", err, text)
		}
		return true
	}
	if got := stream.Bytes(); len(stream.Warnings) == 0 && !bytes.Equal(got, text) {
		t.Fatalf("with no edit\n%s\nbecame\n%s", text, got)
	}
	// Where Kubernetes refuses a document or reads it otherwise, Commit rightly fails.
	if given, err := kubeyaml.YAMLToJSON(list.text); err != nil || !sameJSON(given, []byte(asJSON(whole.Root))) {
		return true
	}
	written := whole.Root.Get("items").Items()
	if len(written) != len(list.cut.items) {
		t.Fatalf("%d items became %d:\n%s", len(written), len(list.cut.items), text)
	}
	var want []*tree.Node
	for i, item := range list.cut.items {
		draft, _ := item.Parse()
		if !tree.Equal(draft.Root, written[i]) || draft.Line(draft.Root) != whole.Line(written[i]) {
			t.Fatalf("item %d is %s at line %d:\n%s", i, asJSON(draft.Root), draft.Line(draft.Root), text)
		}
		if r.IntN(4) == 0 {
			item.Drop()
			continue
		}
		for range r.IntN(4) {
			randomEdit(r, draft.Root)
		}
		if err := draft.Commit(); err != nil {
			t.Fatalf("%v:\n%s", err, text)
		}
		want = append(want, draft.Root)
	}
	whole.Root.Get("items").SetItems(want)
	if checkMeaning(t, list.Text(), whole.Root); list.json && !json.Valid(list.Text()[skipBlank(list.Text(), 0):]) || t.Failed() {
		t.Fatalf("from\n%s\ncame\n%s", text, list.Text())
	}
	return true
}

func TestAListMeansTheSameItemByItem(t *testing.T) {
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 4))
		plain := seed%4 > 0
		text := (&generator{Rand: r, plain: plain}).list()
		if !checkCut(t, r, []byte(text)) && plain {
			t.Fatalf("seed %d was not cut:\n%s", seed, text)
		}
	}
}

var uncuttable = map[string]string{
	"an alias of another item": "kind: List\nitems:\n- a: &x 1\n- b: *x\n",
	"an alias below the items": "kind: List\nx: &x 0\nitems:\n- a: &x 1\nb: *x\n",
	"a dash in a string":       "kind: List\nitems:\n- a: \"x\n- b: y\"\n",
	"items in a string":        "kind: List\na: \"\nitems:\n- b: c\n\"\n",
	"items twice":              "kind: List\nitems:\n- a: b\nitems:\n- c: d\n",
	"an empty item":            "kind: List\nitems:\n- a: b\n-\n- {}\n",
	"a last, bare dash":        "kind: List\nitems:\n- a: b\n-",
	"a typed list":             "kind: PodList\nitems:\n- a: b\n",
	"a flow list":              "kind: List\nitems: [\n  {a: b}]\n",
	"a truncated list":         `{"kind": "List", "items": [{"a": "b"}, {"c"`,
	"items of another object":  `{"kind": "List", "spec": {"items": [{"a": "b"}]}}`,
}

func TestAListThatCannotBeCutStaysWhole(t *testing.T) {
	for name, text := range uncuttable {
		if stream, _ := Split(name, []byte(text), Limits{}); stream.Documents[0].cutIntoItems() {
			t.Errorf("%s was cut", name)
		}
	}
}

func TestOnlyALargeListHasParts(t *testing.T) {
	item := "# kept\n- kind: ConfigMap\n  data: {a: " + strings.Repeat("x", 1000) + "}\n"
	for count, want := range map[int]int{2: 1, 200: 200} {
		head := "---\n# Source: web/templates/all.yaml\nkind: List\nitems:\n"
		stream, _ := Split("list", []byte(head+strings.Repeat(item, count)), Limits{})
		parts := stream.Parts()
		if len(parts) != want || slices.ContainsFunc(parts, func(d *Document) bool { return d.Source() != "web/templates/all.yaml" }) {
			t.Fatalf("%d items gave %d parts, the last from %q", count, len(parts), parts[len(parts)-1].Source())
		}
		if want > 1 {
			parts[0].Drop()
			if got := string(stream.Bytes()); got != fmt.Sprint(head, "# kept\n", strings.Repeat(item, count-1)) {
				t.Errorf("without its first item it starts with\n%.200s", got)
			}
		}
	}
}

// FuzzItems checks that a List that is cut means what the whole does.
func FuzzItems(f *testing.F) {
	for seed := range uint64(40) {
		f.Add([]byte((&generator{Rand: rand.New(rand.NewPCG(seed, 5))}).list()), seed)
	}
	for _, text := range uncuttable {
		f.Add([]byte(text), uint64(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, seed uint64) { checkCut(t, rand.New(rand.NewPCG(seed, 6)), text) })
}
