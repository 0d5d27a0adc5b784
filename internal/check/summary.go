package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/report"
)

// Summary says in one line what was found, and what to do next. fixed says that
// the run wrote its repairs.
func (t Tally) Summary(r *report.Report, fixed bool) string {
	var kinds []string
	for i, count := range []int{t.Files, t.Charts, t.Releases, t.Overlays} {
		if count > 0 {
			kinds = append(kinds, report.Plural(count, []string{"file", "chart", "release", "overlay"}[i]))
		}
	}
	checked := report.Plural(0, "file")
	if last := len(kinds) - 1; last == 0 {
		checked = kinds[0]
	} else if last > 0 {
		checked = strings.Join(kinds[:last], ", ") + " and " + kinds[last]
	}
	found := "no findings"
	if len(r.Findings) > 0 {
		found = report.Plural(len(r.Findings), "finding") + " (" + r.Outcomes() + ")"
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
	if t.Unchecked > 0 {
		found += fmt.Sprintf(", %d not checked", t.Unchecked)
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
	if t.InOverlays > 0 {
		summary += " An overlay's output is never edited: change the overlay or its base, or pipe it through chartshim."
	}
	return summary
}
