package scan

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/report"
)

// Summary says in one line what was found.
func (t Tally) Summary(r *report.Report) string {
	verdicts, repaired := map[report.Verdict]int{}, 0
	for _, release := range r.Releases {
		if verdicts[release.Verdict]++; release.Written {
			repaired++
		}
	}
	var counts []string
	for _, verdict := range report.Verdicts() {
		counts = append(counts, fmt.Sprintf("%d %s", verdicts[verdict], verdict))
	}
	summary := fmt.Sprintf("Scanned %s for %s: %s.", report.Plural(len(r.Releases), "release"), r.KubeVersion, strings.Join(counts, ", "))
	if repaired > 0 {
		summary += " Repaired the records of " + report.Plural(repaired, "release") + "."
	}
	if t.Outside > 0 {
		summary += " " + report.Plural(t.Outside, "finding") + " outside Helm."
	}
	if len(r.Errors) > 0 {
		summary += " " + report.Plural(len(r.Errors), "error") + ", so this is not the whole picture."
	}
	return summary
}
