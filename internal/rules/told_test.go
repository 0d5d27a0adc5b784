package rules

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
)

// TestAdviceAndPatchesOfCases holds what a case's findings leave out against NAME.told beside it.
func TestAdviceAndPatchesOfCases(t *testing.T) {
	paths, err := filepath.Glob(casesDir + "*/*.told")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		c := readCase(t, strings.TrimSuffix(path, ".told")+".txtar")
		result := c.run(t, c.files["in.yaml"])
		got := describe(&engine.Result{Findings: append(result.Patches, result.Advice...)})
		if *update {
			if err := os.WriteFile(path, got, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is\n%s\nwant\n%s", path, got, want)
		}
	}
}
