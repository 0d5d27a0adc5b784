package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestUnified(t *testing.T) {
	const far = "1\n2\n3\n4\n5\n6\n7\n"
	for _, test := range []struct{ path, before, after, want string }{
		{"f", "a\n", "a\n", ""},
		{"f", "a\n", "", "--- a/f\n+++ b/f\n@@ -1,1 +0,0 @@\n-a\n"},
		{"a b", "a\r\nb", "a\r\nc", "--- a/a b\t\n+++ b/a b\t\n@@ -1,2 +1,2 @@\n a\r\n-b\n\\ No newline at end of file\n+c\n\\ No newline at end of file\n"},
		{"é\n", far + "a\n", "x\n" + far, `--- "a/\303\251\012"` + "\n" + `+++ "b/\303\251\012"` + "\n@@ -1,3 +1,4 @@\n+x\n 1\n 2\n 3\n@@ -5,4 +6,3 @@\n 5\n 6\n 7\n-a\n"},
	} {
		if got := string(Unified(test.path, []byte(test.before), []byte(test.after))); got != test.want {
			t.Errorf("got\n%q, want\n%q", got, test.want)
		}
	}
}

// cost checks that compare's edits turn a into b, and counts their lines.
func cost(t *testing.T, a, b []string) int {
	t.Helper()
	var made []string
	at, lines := 0, 0
	for _, e := range compare(a, b) {
		made = append(append(made, a[at:e.from]...), b[e.newFrom:e.newTo]...)
		at, lines = e.to, lines+e.to-e.from+e.newTo-e.newFrom
	}
	if !slices.Equal(append(made, a[at:]...), b) {
		t.Fatalf("the edits do not turn %.20q into %.20q", a, b)
	}
	return lines
}

func leastCost(a, b []string) int {
	common := make([]int, len(b)+1)
	for i := range a {
		above := slices.Clone(common)
		for j := range b {
			if common[j+1] = max(above[j+1], common[j]); a[i] == b[j] {
				common[j+1] = above[j] + 1
			}
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}

func TestSmallDiffsAreMinimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func() []string {
		made := make([]string, random.IntN(20))
		for i := range made {
			made[i] = fmt.Sprint(random.IntN(4))
		}
		return made
	}
	for range 3000 {
		if a, b := lines(), lines(); cost(t, a, b) != leastCost(a, b) {
			t.Fatalf("%v to %v takes %d lines, but %d do", a, b, cost(t, a, b), leastCost(a, b))
		}
	}
}

func TestLargeDiffsStaySmall(t *testing.T) {
	const documents = 20_000
	var old strings.Builder
	for i := range documents {
		fmt.Fprintf(&old, "---\napiVersion: old\nkind: Job\nname: job%d\n", i)
	}
	before := strings.Split(old.String(), "\n")
	if got := cost(t, before, strings.Split(strings.ReplaceAll(old.String(), "old", "new"), "\n")); got != 2*documents {
		t.Errorf("a change to each document takes %d lines", got)
	}
	tail := strings.Fields(strings.Repeat("x y z ", 100))
	if got := cost(t, slices.Concat(before, tail, []string{"a"}), slices.Concat(tail, []string{"b"})); got != len(before)+2 {
		t.Errorf("one long deletion takes %d lines, want %d", got, len(before)+2)
	}
}
