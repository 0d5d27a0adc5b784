package manifest

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzDeltaGivesTheEditedText(f *testing.F) {
	f.Add("a: 1\nb:\n  c: 2\n", "a: 2\nd:\n  b:\n    c: 2\n")
	f.Add("a:\n  - b\nc", "- b\nc\n")
	f.Add("a\n", "")
	f.Add("", "a")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := appendDelta(nil, []byte(before), []byte(after)).apply(nil, []byte(before)); string(got) != after {
			t.Errorf("got %q, want %q", got, after)
		}
	})
}

func TestWriteToGivesWhatBytesDoes(t *testing.T) {
	stream, err := Split("in.yaml", []byte("\ufeff"+strings.Repeat("---\na: b # \u00e9\n", 10_000)), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	stream.Documents[1].Drop()
	draft, err := stream.Documents[9_999].Parse()
	if err != nil {
		t.Fatal(err)
	}
	draft.Root.Get("a").SetText("c")
	want, err := draft.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if written, err := stream.WriteTo(&got); err != nil || written != int64(len(want)) || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("wrote %d bytes (%v), which differ from the %d of Bytes", written, err, len(want))
	}
}
