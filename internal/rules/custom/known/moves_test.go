package known

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachMoveHasALinkAndACase(t *testing.T) {
	paths, err := filepath.Glob("../../../../testdata/rules/custom-version/known-*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var inputs string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		input, _, _ := strings.Cut(string(text), "-- out.yaml --")
		inputs += input
	}
	seen := map[string]bool{}
	for _, m := range moves {
		if !strings.HasPrefix(m.link, "https://") {
			t.Errorf("the move from %s has no link", m.from)
		}
		for _, kind := range m.kinds {
			head := "apiVersion: " + m.from + "\nkind: " + kind + "\n"
			if !strings.Contains(inputs, head) {
				t.Errorf("%s of %s has no case", kind, m.from)
			}
			if seen[head] {
				t.Errorf("%s of %s has two moves", kind, m.from)
			}
			seen[head] = true
		}
	}
}
