package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
)

// Summary says in one line what was found, and what to do next. fixed says that
// the run wrote its repairs.
func (t Tally) Summary(r *report.Report, fixed bool) string {
	checked := report.Plural(t.Files, "file")
	if t.Charts > 0 && t.Files == 0 {
		checked = report.Plural(t.Charts, "chart")
	} else if t.Charts > 0 {
		checked += " and " + report.Plural(t.Charts, "chart")
	}
	var counts []string
	for _, outcome := range []engine.Outcome{engine.Fixed, engine.Lossy, engine.Unfixed} {
		if count := r.Count(outcome); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	found := "no findings"
	if len(counts) > 0 {
		found = report.Plural(len(r.Findings), "finding") + " (" + strings.Join(counts, ", ") + ")"
	}
	if accepted := len(slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return !f.Accepted })); accepted > 0 {
		found += fmt.Sprintf(", %d of them accepted", accepted)
	}
	if len(r.Advice) > 0 {
		found += ", " + report.Plural(len(r.Advice), "piece") + " of advice"
	}
	if len(r.Errors) > 0 {
		found += ", " + report.Plural(len(r.Errors), "error")
	}

	summary := "Checked " + checked + ": " + found + "."
	if t.Repairable > 0 && fixed {
		summary += " Rewrote " + report.Plural(t.Repairable, "file") + "."
	} else if t.Repairable > 0 {
		summary += " Nothing was written: --fix would rewrite " + report.Plural(t.Repairable, "file") + "."
	}
	if t.InCharts > 0 {
		summary += " Charts are never edited: change their templates, or install them through chartshim."
	}
	return summary
}
