package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
)

// Whatever is at the report's path, a run leaves its own findings there once, and a second run changes nothing.
func FuzzEarlierReport(f *testing.F) {
	finding := func(release string) report.Finding {
		return report.Finding{Finding: engine.Finding{Rule: "api-version", Outcome: engine.Fixed, Message: "moved <it>", Line: 3}, Release: release}
	}
	earlier := report.Report{
		Caller: "7", Findings: []report.Finding{finding("prod/db"), finding("prod/web")}, Advice: []report.Finding{finding("prod/db")},
		Warnings: []string{"a warning"}, Errors: []report.Error{{File: "a.yaml", Line: 2, Message: "an error"}},
	}
	f.Add(earlier.JSON())
	f.Add([]byte(`{"caller": "8", "findings": [null]}`))
	f.Add([]byte(`{"caller": "7", "findings": [{"line": "1"}]`))
	path := filepath.Join(f.TempDir(), "report.json")
	f.Fuzz(func(t *testing.T, stored []byte) {
		p := &process{environ: []string{callerVariable + "=7"}, release: "prod/web"}
		p.report.Add(finding(""))
		p.report.Warn("a warning")
		over := func(stored []byte) *report.Report {
			if err := os.WriteFile(path, stored, 0o600); err != nil {
				t.Fatal(err)
			}
			return p.withOtherReleases(path)
		}
		first := over(stored)
		own := slices.DeleteFunc(slices.Clone(first.Findings), func(f report.Finding) bool { return f.Release != p.release })
		if len(own) != 1 || own[0].Message != "moved <it>" {
			t.Errorf("its own findings are %+v", own)
		}
		if second := over(first.JSON()); !bytes.Equal(second.JSON(), first.JSON()) {
			t.Errorf("a second run turns\n%s\ninto\n%s", first.JSON(), second.JSON())
		}
	})
}
