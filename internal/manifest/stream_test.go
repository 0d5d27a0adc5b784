package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ordinaryForms returns a document as editors, shells and tools save it.
func ordinaryForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"clean":             text,
		"CRLF":              crlf,
		"BOM":               "\uFEFF" + text,
		"BOM after marker":  "---\n\uFEFF" + text,
		"BOM before marker": "# one file\n\uFEFF---\n" + text,
		"UTF-16 LE":         string(utf16LE.encode([]byte("\uFEFF" + crlf))),
		"UTF-16 BE":         string(utf16BE.encode([]byte("\uFEFF" + text))),
		"no final newline":  strings.TrimSuffix(text, "\n"),
		"end marker":        "---\n" + text + "...\n",
		"directive":         "%YAML 1.2\n---\n" + text,
		"marker comments":   "--- # one\n---# two\n" + text,
		"empty documents":   "---\n\n---\n# only this\n---\nnull\n---\n" + text + "---",
	}
}

func roots(t *testing.T, text string, limits Limits) (*Stream, []*Draft, error) {
	t.Helper()
	stream, err := Split("in.yaml", []byte(text), limits)
	if err != nil {
		return nil, nil, err
	}
	var drafts []*Draft
	for _, d := range stream.Documents {
		draft, err := d.Skim()
		if err != nil {
			return nil, nil, err
		}
		if draft.Root != nil {
			drafts = append(drafts, draft)
		}
	}
	return stream, drafts, nil
}

// edited returns text with edit made to each of its documents.
func edited(t *testing.T, text string, edit func(root *tree.Node)) string {
	t.Helper()
	stream, drafts, err := roots(t, text, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	for _, draft := range drafts {
		edit(draft.Root)
		if err := draft.Commit(); err != nil || draft.Restyled() {
			t.Fatalf("not spliced: %v", err)
		}
	}
	return string(stream.Bytes())
}

func TestAnEditKeepsTheFormOfTheFile(t *testing.T) {
	want := ordinaryForms("name: größe 🙂\nadded: 1\nlast: x\n")
	for form, text := range ordinaryForms("name: größe 🙂\nlast: x\n") {
		got := edited(t, text, func(root *tree.Node) { root.PutAfter("name", tree.F("added", tree.Int(1))) })
		if got != want[form] {
			t.Errorf("%s: got %q, want %q", form, got, want[form])
		}
	}
}

func TestSplice(t *testing.T) {
	setA := func(root *tree.Node) { root.Set("a", tree.Int(2)) }
	deleteB := func(root *tree.Node) { root.Delete("b") }
	deleteItemB := func(root *tree.Node) { root.Get("l").DeleteItems(func(n *tree.Node) bool { return n.Text() == "b" }) }
	for _, c := range []struct {
		name, in, want string
		edit           func(*tree.Node)
	}{
		{"JSON objects in a row", `{"a":1,"b":"\/\ud83d\ude42"} {"a": 1}` + "\n" + `{"b":0}`, `{"a":2,"b":"\/\ud83d\ude42"} {"a": 2}` + "\n" + `{"b":0, "a": 2}`, setA},
		{"spread JSON", "{\n    \"b\": 1\n}\n", "{\n    \"b\": 1,\n    \"a\": {\n        \"c\": \"d\"\n    }\n}\n",
			func(root *tree.Node) { root.Ensure("a").Set("c", tree.String("d")) }},
		{"content on the marker's line", "--- {a: 1}\n", "--- {a: 2}\n", setA},
		{"Helm's pull notice", "Pulled: example.com/web:1\nDigest: sha256:00\n---\na: 1\n", "---\na: 2\n", setA},
		{"an alias into an earlier document", "b: &x {c: 1}\n---\nb: &y [*x]\n---\nb: *y\n", "b: &x {c: 1}\n---\nb: &y [{c: 1}]\n---\nb:\n  - {c: 1}\n", func(*tree.Node) {}},
		{"an alias keeps its old value", "a: &x 1\nb: *x\n", "a: &x 2\nb: 1\n", setA},
		{"an alias stays where both change alike", "b: &x\n  a: 1\nc: *x\n", "b: &x\n  a: 2\nc: *x\n", func(root *tree.Node) { setA(root.Get("b")); setA(root.Get("c")) }},
		{"a merged key is overridden", "b: &x {a: 1, d: 1}\nc:\n  <<: *x\n", "b: &x {a: 1, d: 1}\nc:\n  <<: *x\n  a: 2\n", func(root *tree.Node) { setA(root.Get("c")) }},
		{"a deleted key takes its shadows", "b: 1\na: 1\nb: 2\n", "a: 1\n", deleteB},
		{"a comment does not join a block scalar", "a: |+\n  x\nb:\n  c: 1\n\n  # note\nd: 1\n", "a: |+\n  x\n# note\nd: 1\n", deleteB},
		{"the first field of an item", "l:\n- b: 1\n  a: 1\n", "l:\n- a: 1\n", func(root *tree.Node) { deleteB(root.All("l[]")[0]) }},
		{"a block scalar at the very end", "b: |\n  x", "b: |-\n  x\na: 2\n", setA},
		{"an embedded file", "a: |  # config\n    x: 1\n    \n    y: 1\n", "a: |  # config\n    x: 1\n    \n    y: 2\n", func(root *tree.Node) { root.Get("a").SetText("x: 1\n\ny: 2\n") }},
		{"a move in flow style keeps comments", "m: {\n  b: 1, # moved\n  c: 1, # gone\n  # free\n  d: 1,\n}\n", "m: {\n  # moved\n  # free\n  d: 1,\n  e: {b: 1},\n}\n",
			func(root *tree.Node) { m := root.Get("m"); m.Delete("c"); m.Set("e", tree.Map(m.Take("b"))) }},
		{"unfolding keeps comments", "b: {c: 1} # beside\nd: {c: 1, # inside\n}\n", "b: # beside\n  c: 1\n  a: 2\nd: {c: 1, # inside\na: 2\n}\n",
			func(root *tree.Node) {
				for _, n := range root.All("*") {
					n.Unfold()
					setA(n)
				}
			}},
		{"one blank line stays of two", "a: 1\n\nb: 1\n\nc: 1\n", "a: 1\n\nc: 1\n", deleteB},
		{"bytes that are no text", "a: 1\nb: !!binary kGk=\n", "a: 1\nb: !!binary kGk=\nc: !!binary kGk=\n",
			func(root *tree.Node) { root.Set("c", tree.String(root.Get("b").Text())) }},
		{"a long key", "? long\n: x\na: 1\n", "? long\n: x\na: 2\n", setA},
		{"the value of an explicit key", "? a # why\n: 1 # so\n", "? a # why\n: 2 # so\n", setA},
		{"a field below an explicit key", "? m\n: a: 1\n  ? b\n  c: 1\n", "? m\n: a: 2\n  ? b\n  c: 1\n", func(root *tree.Node) { setA(root.Get("m")) }},
		{"an explicit key gains a value", "? a\nc: 1\n", "? a\n: 2\nc: 1\n", setA},
		{"a key with a colon below an explicit one", "? a\n:c: 1\n", "? a\n: 2\n:c: 1\n", setA},
		{"an explicit key in flow style", "{? b : 1, c: 1, ? a : 1}\n", "{c: 1, ? a : 2}\n", func(root *tree.Node) { setA(root); deleteB(root) }},
		{"an empty anchor before a tagged key", "b: &n\n!!str c: d\na: 1\n", "b: &n\n!!str c: d\na: 2\n", setA},
		{"an empty tag before an anchored key", "a: !!null\n&k c: d\n", "a: 2\n&k c: d\n", setA},
		{"a line of a flow list loses its last item", "l: [a, b,\n      c,\n\n    d]\n", "l: [a,\n      c,\n\n    d]\n", deleteItemB},
		{"a flow list loses a line", "l: [\n  a,\n  b,\n\n   # free\n    c\n]\n", "l: [\n  a,\n\n   # free\n    c\n]\n", deleteItemB},
		{"a flow list loses its last line", "l: [\n  a,\n  # free\n  b # gone\n]\n", "l: [\n  a\n  # free\n]\n", deleteItemB},
		{"commas that start lines", "l: [ a\n   , b\n   , c\n   ]\n", "l: [ a\n   , c\n   , d\n   ]\n",
			func(root *tree.Node) { deleteItemB(root); root.Get("l").Append(tree.String("d")) }},
		{"a flow list moves up beside a dash", "l:\n- b: 1\n  m: [x,\n      {a: 1},\n      z]\n", "l:\n- m: [x,\n      {a: 2},\n      z]\n",
			func(root *tree.Node) { deleteB(root.All("l[]")[0]); setA(root.All("l[].m[]")[1]) }},
		{"Unicode line breaks above", "b: \"x\u2028y\"\na: 1\n", "b: \"x\u2028y\"\na: 2\n", setA},
		{"a move keeps comments and habits", "l:\n- 1\nm:\n    # why\n    b: 'x' # so\n    c: 1\n", "l:\n- 1\nm:\n    c: 1\nk:\n-\n  # why\n  d: 'x' # so\n",
			func(root *tree.Node) { root.Set("k", tree.List(tree.Map(root.Get("m").Take("b").As("d")))) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := edited(t, c.in, c.edit); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestWhatCannotBeSplicedIsWrittenAnew(t *testing.T) {
	draft, err := Open("in.yaml", []byte("# top\na: [{b: {} # a lone CR ends this\r  },\n  2]\n"))
	if err != nil {
		t.Fatal(err)
	}
	draft.Root.Get("a").Append(tree.Int(3))
	if got, err := draft.Bytes(); string(got) != "# top\na:\n  - b: {}\n  - 2\n  - 3\n" || !draft.Restyled() {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestADroppedDocumentLeavesTheFilesHeader(t *testing.T) {
	for text, want := range map[string]string{
		"# License\n\n# about a\na: 1\n---\nb: 1\n":   "# License\n\n---\nb: 1\n",
		"---\r\n# License\r\n\r\na: 1\r\n---\r\nb: 1": "---\r\n# License\r\n\r\n---\r\nb: 1",
		"\n# about a\na: 1\n---\nb: 1\n":              "---\nb: 1\n",
		"---\n# Source: a.yaml\n\na: 1\n---\nb: 1\n":  "---\nb: 1\n",
	} {
		stream, _, err := roots(t, text, Limits{})
		if err != nil {
			t.Fatal(err)
		}
		if stream.Documents[0].Drop(); string(stream.Bytes()) != want {
			t.Errorf("%q became %q", text, stream.Bytes())
		}
	}
}

func TestCommitRefusesWhatItCannotWrite(t *testing.T) {
	draft, err := Open("in.json", []byte(`{"a": 1}`))
	if err != nil {
		t.Fatal(err)
	}
	draft.Root.Set("a", tree.String("\xff")) // no JSON spells it
	if err := draft.Commit(); err == nil || string(draft.document.Text()) != `{"a": 1}` {
		t.Errorf("got %v and %q", err, draft.document.Text())
	}
}

func TestBadInput(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, c := range []struct {
		in, want string
		limits   Limits
	}{
		{in: "a: 1\n---\nb:\n  c: 1\n  d: 2\n e: hunter2\n", want: "in.yaml:6: not valid YAML: did not find expected key"},
		{in: "a:\n  b: 1\n\tc: hunter2\n", want: "in.yaml:3: not valid YAML: a tab"},
		{in: "a:\n\u00a0\u00a0b: hunter2\n", want: "in.yaml:2: not valid YAML: a no-break space"},
		{in: "a: 1\nb: {{ .Values.hunter2 }}\n", want: "in.yaml:2: not valid YAML: an unrendered"},
		{in: "a: 1\n{{- if .hunter2 }}\nb: 1\n", want: "in.yaml:2: not valid YAML: an unrendered"},
		{in: "a: 1\nb: \"hunter2", want: "in.yaml:2: not valid YAML: a quoted string is never closed"},
		{in: "a: 1\nb: [hunter2,", want: "in.yaml:2: not valid YAML: did not find expected node content; is a bracket"},
		{in: "a: 1\nhunter2", want: "in.yaml:2: not valid YAML: a key has no colon"},
		{in: "---\n# Source: web/a.yaml\na: 1\nb: *hunter2\n", want: `in.yaml:4: not valid YAML: an alias names no anchor above it; quote a value that starts with * (in the output of "web/a.yaml")`},
		{in: "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", want: "in.yaml:2: not valid YAML: the markers of a merge conflict"},
		{in: "{\"a\": 1}\n{\"b\":\n \"hunter2", want: "in.yaml:3: not valid JSON: it ends too early"},
		{in: "{\"a\": 1}\nb: hunter2\n", want: "in.yaml:2: not valid YAML"},
		{in: "a: 1\r---\rb: 2\r", want: "lone carriage return"},
		{in: "a: 1\nb: caf\xe9\n", want: "in.yaml:2: the text is not valid UTF-8"},
		{in: "a\x00:\x00", want: "in.yaml:1: a NUL byte"},
		{in: "\xfe\xff\x00\n\xd8\x00\x00\n\x00a", want: "in.yaml:2: the text is not valid UTF-16"},
		{in: "\xff\xfea\x00\n\x00b", want: "in.yaml:2: the text is not valid UTF-16"},
		{in: "a: 1\n<<: hunter2\n", want: "in.yaml:2: a merge key"},
		{in: "a: &x\n  b: *x\n", want: "in.yaml:2: an anchor contains an alias of itself"},
		{in: "a: &x\n  <<: *x\n", want: "in.yaml:2: an anchor contains an alias of itself"},
		{in: bomb, want: "the aliases expand to more than the limit of 250000 nodes"},
		{in: "a: &x 0123456789\nb: [*x,*x,*x,*x,*x]\n", limits: Limits{DocumentBytes: 40}, want: "in.yaml:2: the aliases expand to more than the limit of 40 bytes"},
		{in: "a: " + strings.Repeat("[", 100_000), want: "in.yaml:1: the document nests deeper than the limit of 1000 levels"},
		{in: "a:\n b:\n  c:\n   d: 1\n", limits: Limits{Depth: 3}, want: "in.yaml:4: the document nests deeper than the limit of 3 levels"},
		{in: `{"a": [[[[1]]]]}`, limits: Limits{Depth: 3}, want: "in.yaml:1: the document nests deeper"},
		{in: "a: 1\n---\nb: 123456789\n", limits: Limits{DocumentBytes: 10}, want: "in.yaml:3: the document is larger than the limit of 10 bytes"},
		{in: "a: 1\n", limits: Limits{StreamBytes: 4}, want: "in.yaml: the stream is larger"},
	} {
		_, _, err := roots(t, c.in, c.limits)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", c.in, err, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRead(t *testing.T) {
	if _, err := Read("stdin", endless{}, Limits{StreamBytes: 2 * mebibyte}); err == nil || !strings.Contains(err.Error(), "limit of 2 MiB") {
		t.Errorf("an endless stream: %v", err)
	}
	source := &io.LimitedReader{R: endless{}, N: 8 * mebibyte}
	if _, err := Read("stdin", source, Limits{StreamBytes: 2 * mebibyte}); err == nil || source.N < 5*mebibyte {
		t.Errorf("a stream past the limit: only %d bytes were left unread, %v", source.N, err)
	}
	if _, err := Read("stdin", iotest.ErrReader(io.ErrUnexpectedEOF), Limits{}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken stream: %v", err)
	}
	long := strings.Repeat("0123456789", 50_000)
	if got, err := Read("stdin", iotest.HalfReader(strings.NewReader(long)), Limits{StreamBytes: len(long)}); err != nil || string(got) != long {
		t.Errorf("a stream of many chunks: %d bytes, %v", len(got), err)
	}
}

func TestSkimLeavesOutOnlyTheSpecOfAV1CRD(t *testing.T) {
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\nspec:\n  group: b\n"
	for text, want := range map[string]bool{
		crd:                                      true,
		strings.Replace(crd, "v1", "v1beta1", 1): false,
		crd + "apiVersion: apiextensions.k8s.io/v1beta1\n": false,
	} {
		if _, drafts, err := roots(t, text, Limits{}); err != nil || drafts[0].Skimmed() != want {
			t.Errorf("%q: skimmed is not %v (%v)", text, want, err)
		}
	}
	got := edited(t, crd, func(root *tree.Node) { root.Get("metadata", "name").SetText("z") })
	if want := strings.Replace(crd, "name: a", "name: z", 1); got != want {
		t.Errorf("got %q", got)
	}
}

func TestObjects(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A}\n- {kind: List, items: [{apiVersion: v1, kind: B}]}": "v1 A;v1 B;",
		"apiVersion: apps/v1beta1\nkind: DeploymentList\nitems: [{metadata: {}}]":                                             "apps/v1beta1 Deployment;",
		"apiVersion: example.com/v1\nkind: AllowList\nspec: {}":                                                               "example.com/v1 AllowList;",
		"{}":                            "",
		"just words":                    "in.yaml:1: not a Kubernetes object: it is no mapping",
		"# a\napiVersion: v1\n":         "in.yaml:2: not a Kubernetes object: it has no kind; is the stream truncated?",
		"kind: List\nitems:\n- kind: A": "in.yaml:3: not a Kubernetes object: it has no apiVersion",
	} {
		_, drafts, err := roots(t, text, Limits{})
		if err != nil {
			t.Fatal(err)
		}
		objects, err := drafts[0].Objects()
		var got strings.Builder
		if err != nil {
			got.WriteString(err.Error())
			objects = nil
		}
		for _, o := range objects {
			fmt.Fprintf(&got, "%s %s;", o.Get("apiVersion").Text(), o.Get("kind").Text())
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", text, got.String(), want)
		}
	}
}
