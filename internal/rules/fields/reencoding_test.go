package fields

import (
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func TestWithBreaksOf(t *testing.T) {
	for _, c := range []struct{ original, harmed, want string }{
		{"a \\\n  b\nc\n", "a \\\n\n  b\nc\n", "a \\\n  b\nc\n"},
		{"key=one \\\n  b\n", "key=two \\\n\n  b\n", "key=two \\\n  b\n"},
		{"one\n\n", "two\n\n\n", "two\n\n"},
		{" a\nb\nc\n", " a\nb c\n", " a\nb\nc\n"},
		{"one\n  b\n", "two\n\n\n  b\n", ""},
		{"one\n  b\n", "two\n\n  b\nc\n", ""},
		{"", "a\n\n  b\n", ""},
	} {
		if got, known := withBreaksOf(c.original, c.harmed); got != c.want || known != (c.want != "") {
			t.Errorf("%q as %q: got %q, %v", c.original, c.harmed, got, known)
		}
	}
}

// The unharmed render may have had no cluster to look things up in.
func TestWhatOnlyTheOtherRunHasIsNotPutBack(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n"
	const stream = head + "    " + engine.Helm4SourceAnnotation + ": a.yaml\ndata:\n  key: |\n    one\n    two\n  empty: ''\n"
	offline, _ := manifest.Open("offline", []byte(head+"    first-install: 'true'\ndata:\n  key: |-\n    generated\n  empty:\n"))
	target, _ := capabilities.ForVersion("1.34")
	rule := Reencoding(func(*engine.Object) *tree.Node { return offline.Root })
	result, err := engine.Engine{Rules: []engine.Rule{rule}, Target: target}.Repair(engine.Policy{}, engine.File{Text: []byte(stream)})
	if err != nil || string(result.Stream) != stream || len(result.Findings) > 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}
