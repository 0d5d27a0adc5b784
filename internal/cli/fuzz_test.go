package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
)

// Whatever runs lie beside the report, a run leaves its own findings in it once, and a second run changes nothing.
func FuzzEarlierReport(f *testing.F) {
	moved := report.Finding{Finding: engine.Finding{Rule: "api-version", Outcome: engine.Fixed, Message: "moved <it>", Line: 3}}
	web, db := report.InRelease{Release: "web", ReleaseNamespace: "prod"}, report.InRelease{Release: "db", ReleaseNamespace: "prod"}
	told := report.Report{Findings: []report.Finding{moved}, Warnings: []string{"a warning"}, Errors: []report.Error{{File: "a.yaml", Line: 2, Message: "an error"}}}
	earlier, err := json.Marshal(sharedRuns{Caller: "7", Runs: []releaseRun{{web, told}, {db, told}}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(earlier)
	f.Add([]byte(`{"Caller": "8", "Runs": [null]}`))
	f.Add([]byte(`{"Caller": "7", "Runs": [{"Of": "1"}]`))
	path := filepath.Join(f.TempDir(), "report.json")
	f.Fuzz(func(t *testing.T, runs []byte) {
		var before sharedRuns
		_ = json.Unmarshal(runs, &before) // a report that fits them lets the runs count
		if err := errors.Join(os.WriteFile(path, before.report().JSON(), 0o600), os.WriteFile(path+".runs", runs, 0o600)); err != nil {
			t.Fatal(err)
		}
		p := &process{environ: []string{callerVariable + "=7"}, release: web}
		p.report.Add(moved)
		p.report.Warn("a warning")
		save := func() []byte {
			if err := p.saveSharedReport(path); err != nil {
				t.Fatal(err)
			}
			return []byte(textOf(t, path))
		}
		first := save()
		var got struct{ Findings []report.Finding }
		err := json.Unmarshal(first, &got)
		if own := slices.DeleteFunc(got.Findings, func(f report.Finding) bool { return f.InRelease != web }); err != nil || len(own) != 1 || own[0].Message != moved.Message {
			t.Errorf("its own findings are %+v, %v", own, err)
		}
		if second := save(); !bytes.Equal(second, first) {
			t.Errorf("a second run turns\n%s\ninto\n%s", first, second)
		}
	})
}
