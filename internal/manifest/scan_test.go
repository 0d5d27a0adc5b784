package manifest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScansEqualTheirPlainForms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	isOdd := func(c byte) bool { return (c < ' ' || c > '~') && c != '\n' && c != '\t' }
	for range 20_000 {
		text := make([]byte, 1+random.IntN(40))
		for i := range text {
			text[i] = "    \n\ta~"[random.IntN(8)]
		}
		text[random.IntN(len(text))] = byte(random.UintN(256))

		at := random.IntN(len(text))
		want := lineEnd(text, at)
		for bytes.HasPrefix(text[want:], []byte(" ")) {
			want = lineEnd(text, want)
		}
		if got := nextUnindented(text, at); got != want {
			t.Fatalf("nextUnindented(%q, %d) is %d, want %d", text, at, got, want)
		}
		rest := skipPlainASCII(text)
		if slices.ContainsFunc(text[:len(text)-len(rest)], isOdd) || len(rest) >= 8 && !slices.ContainsFunc(rest[:8], isOdd) {
			t.Fatalf("skipPlainASCII(%q) leaves %q", text, rest)
		}
	}
}
