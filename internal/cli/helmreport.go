package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/report"
)

// helmfile runs chartshim-helm once or more for each release, several at a time. All
// the runs of one caller share the report, in which each replaces only what is about its own release.

// callerVariable hands the caller on to a chartshim that a plugin of Helm calls.
const callerVariable = "HELM_CHARTSHIM_CALLER"

func (p *process) caller() string {
	return cmp.Or(p.getenv(callerVariable), strconv.Itoa(os.Getppid()))
}

// sharedRuns is what a shared report was made of. It lies beside the report, and is no stored format.
type sharedRuns struct {
	Caller string
	Runs   []releaseRun
}

// releaseRun is the latest run for a release. One that failed early may lack the namespace, or the name too.
type releaseRun struct {
	Of     report.InRelease
	Report report.Report
}

// saveSharedReport writes the report, with what the caller's runs for other releases have put at path.
func (p *process) saveSharedReport(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return safefile.Write(path, p.report.JSON()) // a device or a pipe cannot be read back
	}
	runsPath := path + ".runs"
	unlock, err := lockFile(runsPath + ".lock") // a write replaces the other two files, and would drop a lock on them
	if err != nil {
		return err
	}
	defer unlock()
	var shared sharedRuns
	stored, _ := safefile.ReadRegular(runsPath, maxSharedReport) // without either, the report starts anew
	before, _ := safefile.ReadRegular(path, maxSharedReport)
	if json.Unmarshal(stored, &shared) != nil || shared.Caller != p.caller() || !bytes.Equal(shared.report().JSON(), before) {
		shared = sharedRuns{Caller: p.caller()}
	}
	shared.Runs = slices.DeleteFunc(shared.Runs, func(run releaseRun) bool {
		return run.Of == p.release || run.Of.Release == "" || run.Of == report.InRelease{Release: p.release.Release}
	})
	shared.Runs = append(shared.Runs, releaseRun{p.release, p.report})
	stored, _ = json.Marshal(shared) // strings, numbers and booleans always encode
	if err := safefile.Write(path, shared.report().JSON()); err != nil {
		return err
	}
	return safefile.Write(runsPath, stored)
}

const maxSharedReport = 256 << 20

func (s sharedRuns) report() *report.Report {
	all := &report.Report{}
	for _, run := range s.Runs {
		all.KubeVersion = cmp.Or(run.Report.KubeVersion, all.KubeVersion)
		for _, f := range run.Report.Told() {
			f.InRelease = run.Of
			all.Add(f)
		}
		for _, warning := range run.Report.Warnings {
			all.Warn(warning)
		}
		all.Errors = append(all.Errors, run.Report.Errors...)
	}
	return all
}
