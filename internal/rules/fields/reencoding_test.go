package fields

import "testing"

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
