package tree_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func open(t *testing.T, text string) *manifest.Draft {
	t.Helper()
	draft, err := manifest.Open("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return draft
}

func TestAll(t *testing.T) {
	root := open(t, "{a: [{b: 1}, {b: null}, 7, {b: 2}], m: {p: {b: 3}, q: {b: [4, 5]}}}").Root
	for path, want := range map[string][]string{"a[].b": {"1", "2"}, "m.*.b[]": {"4", "5"}, "m.p.b": {"3"}, "m[].b": nil, "a.b": nil} {
		if got := tree.List(root.All(path)...).Texts(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestEqualAndFingerprintAgree(t *testing.T) {
	for pair, want := range map[string]bool{
		"[0440, 288]": true, "[yes, true]": true, "[1.0, 1]": true, "[1.10, 1.1]": true, "[~, null]": true, "[a, 'a']": true,
		"[{a: 1, b: 2}, {b: 2, a: 1}]": true, "[1, '1']": false, "[null, 'null']": false, "[[1, 2], [2, 1]]": false,
		"[{a: 1}, {b: 1}]": false, "[{}, []]": false, "[{a: null}, {}]": false, "[[ab, c], [a, bc]]": false,
		"[0xffff_ffff_ffff_ffff, 18446744073709551615]": true,
	} {
		items := open(t, pair).Root.Items()
		if a, b := items[0], items[1]; tree.Equal(a, b) != want || (a.Fingerprint() == b.Fingerprint()) != want {
			t.Errorf("%s: equal is not %v", pair, want)
		}
	}
}

func TestEdits(t *testing.T) {
	one := tree.Int(1)
	for want, edit := range map[string]func(n *tree.Node){
		"{a: 0, x: 1, b: , c: 3}":        func(n *tree.Node) { n.PutAfter("a", tree.F("x", one), tree.F("absent", nil)) },
		"{a: 0, b: , c: 3, x: 1}":        func(n *tree.Node) { n.PutBefore("absent", tree.F("x", one)) },
		"{a: 0, b: 1, c: 3}":             func(n *tree.Node) { n.Default("a", one); n.Default("b", one) },
		"{c: 0, b: }":                    func(n *tree.Node) { n.Rename("a", "c") },
		"{b: {x: {z: 0}}, c: 3}":         func(n *tree.Node) { n.Ensure("b", "x").Put(n.Take("a").As("z"), n.Take("absent").As("w")) },
		"{a: 0, b: , c: 3}":              func(n *tree.Node) { n.Get("absent").Set("x", one); n.Get("a").Append(one); n.Clone().Delete("a") },
		`{a: "0", b: , c: 3, k: [p, q]}`: func(n *tree.Node) { n.Get("a").SetText("0"); n.Set("k", tree.Strings("p", "q")) },
	} {
		draft := open(t, "{a: 0, b: , c: 3}")
		edit(draft.Root)
		if got, err := draft.Bytes(); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestAttemptIsAllOrNothing(t *testing.T) {
	const text = "{a: [1, 2, 3], b: {c: x, d: y}, e: z}"
	for _, failure := range []error{nil, errors.New("halfway")} {
		root := open(t, text).Root
		err := root.Attempt(func(root *tree.Node) error {
			root.Get("a").DeleteItems(func(item *tree.Node) bool { return item.Text() == "1" })
			root.Get("b", "d").SetText("new")
			root.Put(root.Get("b").Take("c"))
			root.Rename("e", "f")
			return failure
		})
		want := text
		if failure == nil {
			want = "{a: [2, 3], b: {d: new}, c: x, f: z}"
		}
		if !errors.Is(err, failure) || !tree.Equal(root, open(t, want).Root) {
			t.Errorf("after %v: got %v, and not %s", failure, err, want)
		}
	}
}
