package cli

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/chartshim/chartshim/internal/report"
)

// helmfile runs chartshim-helm once or more for each release, several at a time. All
// the runs of one caller share the report, in which each replaces only its own release's findings.

// callerVariable hands the caller on to a chartshim that a plugin of Helm calls.
const callerVariable = "HELM_CHARTSHIM_CALLER"

func (p *process) caller() string {
	return cmp.Or(p.getenv(callerVariable), strconv.Itoa(os.Getppid()))
}

// withOtherReleases returns the report, with what the caller's runs for other releases have put at path.
func (p *process) withOtherReleases(path string) *report.Report {
	var stored struct {
		Caller                    string
		Findings, Advice, Patches []report.Finding
		Warnings                  []struct{ Message string }
		Errors                    []report.Error
	}
	all := &report.Report{KubeVersion: p.report.KubeVersion, Caller: p.caller()}
	if data, err := readRegularFile(path); err != nil || json.Unmarshal(data, &stored) != nil || stored.Caller != all.Caller {
		stored.Findings, stored.Advice, stored.Patches, stored.Warnings, stored.Errors = nil, nil, nil, nil, nil
	}
	join := func(others, own []report.Finding) []report.Finding {
		others = slices.DeleteFunc(others, func(f report.Finding) bool { return f.InRelease == p.release })
		for _, f := range own {
			f.InRelease = p.release
			others = append(others, f)
		}
		return others
	}
	all.Findings, all.Advice, all.Patches = join(stored.Findings, p.report.Findings), join(stored.Advice, p.report.Advice), join(stored.Patches, p.report.Patches)
	for _, warning := range stored.Warnings {
		all.Warn(warning.Message)
	}
	for _, warning := range p.report.Warnings {
		all.Warn(warning)
	}
	all.Errors = append(slices.DeleteFunc(stored.Errors, func(e report.Error) bool { return slices.Contains(p.report.Errors, e) }), p.report.Errors...)
	return all
}

// lockReport keeps other runs from the report until unlock. A lock that a killed run left is waited out.
func lockReport(path string) (unlock func()) {
	const pause, patience = 10 * time.Millisecond, 5 * time.Second
	lock := path + ".lock"
	for start := time.Now(); time.Since(start) < patience; time.Sleep(pause) {
		if err := os.Mkdir(lock, 0o700); !os.IsExist(err) {
			break // any other error is the report's too
		}
	}
	return func() { _ = os.Remove(lock) }
}
