package manifest

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	kubeyaml "sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

var seeds = flag.Uint64("seeds", 2000, "how many documents each property is tried on")

func forEachDocument(t *testing.T, plain bool, check func(r *rand.Rand, text string, draft *Draft)) {
	t.Helper()
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 1))
		text := (&generator{Rand: r, plain: plain}).document()
		draft, err := Open("generated", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, text)
		}
		if check(r, text, draft); t.Failed() {
			t.Fatalf("seed %d, from\n%s", seed, text)
		}
	}
}

// asJSON writes a tree out with no help from the code under test.
func asJSON(n *tree.Node) string {
	var parts []string
	switch {
	case n.IsMap():
		for key, value := range n.Fields() {
			parts = append(parts, asJSON(tree.String(key))+":"+asJSON(value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.IsList():
		for _, item := range n.Items() {
			parts = append(parts, asJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case n.IsString():
		quoted, _ := json.Marshal(n.Value)
		return string(quoted)
	}
	return n.Canonical()
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

func checkMeaning(t *testing.T, text []byte, want *tree.Node) {
	t.Helper()
	if got, err := kubeyaml.YAMLToJSON(text); err != nil || !sameJSON(got, []byte(asJSON(want))) {
		t.Errorf("Kubernetes reads\n%s\nas %s (%v), not as\n%s", text, got, err, asJSON(want))
	}
}

// spliced commits the draft, and has Kubernetes' decoder check the result.
func spliced(t *testing.T, draft *Draft) []byte {
	t.Helper()
	text, err := draft.Bytes()
	if err != nil || draft.Restyled() {
		syntax, _, _ := draft.document.parse(draft.text, &arena{})
		t.Errorf("not spliced (%v); the try was\n%s\nfor %s", err, new(writer).writeDraft(draft, syntax, keepAll), asJSON(draft.Root))
	}
	if !draft.document.json {
		checkMeaning(t, text, draft.Root)
	}
	return text
}

func TestTreeIsWhatKubernetesReads(t *testing.T) {
	forEachDocument(t, false, func(_ *rand.Rand, text string, draft *Draft) {
		checkMeaning(t, []byte(text), draft.Root)
	})
}

func TestCommitWithNoEditKeepsEveryByte(t *testing.T) {
	forEachDocument(t, false, func(_ *rand.Rand, text string, draft *Draft) {
		if got := spliced(t, draft); string(got) != text {
			t.Errorf("became\n%s", got)
		}
	})
}

func TestSplicedTextMeansTheEditedTree(t *testing.T) {
	forEachDocument(t, false, func(r *rand.Rand, _ string, draft *Draft) {
		if r.IntN(2) == 0 {
			draft.CollapseKeys()
		}
		for range 1 + r.IntN(4) {
			randomEdit(r, draft.Root)
		}
		spliced(t, draft)
	})
}

func TestEditsThatRemoveNothingKeepEveryComment(t *testing.T) {
	note := regexp.MustCompile(`# note-\d+\.`)
	forEachDocument(t, true, func(r *rand.Rand, text string, draft *Draft) {
		if len(draft.RepeatedKeys()) > 0 {
			return // a rename removes the shadowed entry
		}
		for range 1 + r.IntN(3) {
			randomAddition(r, draft.Root)
		}
		got := spliced(t, draft)
		for _, comment := range note.FindAllString(text, -1) {
			if count := bytes.Count(got, []byte(comment)); count != 1 {
				t.Errorf("%q is there %d times in\n%s", comment, count, got)
			}
		}
	})
}

func TestChangingOneScalarChangesOneLine(t *testing.T) {
	forEachDocument(t, true, func(r *rand.Rand, text string, draft *Draft) {
		words := nodesOf(draft.Root, func(n *tree.Node) bool { return n.Text() == "word" || n.Text() == "0440" })
		if len(words) == 0 {
			return
		}
		pick(r, words...).SetText("changed")
		got := string(spliced(t, draft))
		if text != strings.Replace(got, "changed", "word", 1) && text != strings.Replace(got, "changed", "0440", 1) {
			t.Errorf("became\n%s", got)
		}
	})
}

var leadingComma, lineEnding = regexp.MustCompile(`^( *),`), regexp.MustCompile(`,( *#)|[]}].*`)

// withoutPunctuation returns the lines of text, but for the commas and brackets
// at their ends, which an edit of the next line may have to change.
func withoutPunctuation(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(lineEnding.ReplaceAllString(leadingComma.ReplaceAllString(line, "$1 "), "$1"), ", \r")
	}
	return lines
}

func TestAnItemOfAFlowListComesAndGoesWithoutMovingOtherLines(t *testing.T) {
	forEachDocument(t, true, func(r *rand.Rand, text string, draft *Draft) {
		lists := nodesOf(draft.Root, func(n *tree.Node) bool { return n.IsList() && isFlow(n.YAML()) && n.Len() > 1 })
		if len(lists) == 0 {
			return
		}
		list := pick(r, lists...)
		at := r.IntN(list.Len())
		item := list.Items()[at]
		if !item.IsScalar() {
			return
		}
		touched := item.Line - 1
		if r.IntN(2) == 0 {
			list.SetItems(slices.Delete(list.Items(), at, at+1))
		} else {
			list.SetItems(slices.Insert(list.Items(), at, tree.String("new")))
		}
		got := spliced(t, draft)
		rest := withoutPunctuation(string(got))
		for i, line := range withoutPunctuation(text) {
			if i == touched || strings.TrimSpace(line) == "" {
				continue
			}
			found := slices.Index(rest, line)
			if found < 0 {
				t.Errorf("line %d is not in\n%s", i+1, got)
				return
			}
			rest = rest[found+1:]
		}
	})
}

func TestEditedJSONStaysJSON(t *testing.T) {
	forEachDocument(t, true, func(r *rand.Rand, _ string, source *Draft) {
		text := bytes.NewBufferString(asJSON(source.Root))
		if indent := pick(r, "", "  ", "\t"); indent != "" {
			text = &bytes.Buffer{}
			if err := json.Indent(text, []byte(asJSON(source.Root)), "", indent); err != nil {
				t.Fatal(err)
			}
		}
		draft, err := Open("json", text.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		for range 1 + r.IntN(4) {
			randomEdit(r, draft.Root)
		}
		if got := spliced(t, draft); !sameJSON(got, []byte(asJSON(draft.Root))) {
			t.Errorf("%s became %s, not %s", text, got, asJSON(draft.Root))
		}
	})
}

func addSeeds(f *testing.F, add func(text string)) {
	f.Helper()
	for seed := range uint64(40) {
		add((&generator{Rand: rand.New(rand.NewPCG(seed, 2))}).document())
	}
	for _, text := range ordinaryForms("a: 1\n") {
		add(text)
	}
	add("a: &x {b: 1}\n---\nc: *x\n...\n{\"d\": [1]}{\"e\": \"\\/\"}")
	add("? a\n: [b: c, {d}, !!binary aGk=]\n" + strconv.Quote("e\n") + ": |2\n    f\n")
}

// FuzzSplit checks that splitting loses no byte, and that no input crashes the parser.
func FuzzSplit(f *testing.F) {
	addSeeds(f, func(text string) { f.Add([]byte(text)) })
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, err := Split("fuzz", data, Limits{AliasNodes: 1000})
		if err != nil {
			return
		}
		if got := stream.Bytes(); len(stream.Warnings) == 0 && !bytes.Equal(got, data) {
			t.Fatalf("came back as %q", got)
		}
		for _, d := range stream.Documents {
			if draft, err := d.Skim(); err == nil {
				_, _ = draft.Objects()
			}
		}
	})
}

// FuzzSplice checks that whatever Commit writes means the edited tree.
func FuzzSplice(f *testing.F) {
	addSeeds(f, func(text string) { f.Add([]byte(text), uint64(len(text))) })
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		draft, err := Open("fuzz", data)
		if err != nil || !draft.Root.IsMap() || draft.document.json {
			return
		}
		// Where Kubernetes refuses a document or reads it otherwise, Commit rightly fails.
		if given, err := kubeyaml.YAMLToJSON(draft.text); err != nil || !sameJSON(given, []byte(asJSON(draft.Root))) {
			return
		}
		r := rand.New(rand.NewPCG(seed, 3))
		for range r.IntN(4) {
			randomEdit(r, draft.Root)
		}
		if err := draft.Commit(); err != nil {
			t.Fatal(err)
		}
		checkMeaning(t, draft.document.Text(), draft.Root)
	})
}

// FuzzJSON holds the JSON parser to encoding/json.
func FuzzJSON(f *testing.F) {
	for _, text := range []string{`{"a": [1, -2.5e3, true, null, {}], "\u00e9\/": "\ud83d\ude42\\"}`, "# above\n{\r\n\t\"a\" : 1\n} # below", `{"a":1}{"b":`, `{"a":1} {"b":x}`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, err := Split("fuzz", data, Limits{})
		if err != nil {
			return
		}
		for _, d := range stream.Documents {
			draft, err := d.Parse()
			if !d.json || err != nil && strings.Contains(err.Error(), "nests deeper") {
				continue
			}
			var value json.RawMessage
			if invalid := json.NewDecoder(bytes.NewReader(d.text[skipBlank(d.text, 0):])).Decode(&value); (invalid == nil) != (err == nil) {
				t.Fatalf("%q gives %v, and in encoding/json %v", d.text, err, invalid)
			}
			// A number that is too large for a float equals nothing.
			if err == nil && sameJSON(value, value) && !sameJSON(value, []byte(asJSON(draft.Root))) {
				t.Fatalf("%s is read as %s", value, asJSON(draft.Root))
			}
		}
	})
}
