package report

import (
	"path"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

// Acceptance picks findings and advice that the user knows of. An empty field
// picks any, Kind is in any case, and Name may hold the wildcards of path.Match.
type Acceptance struct{ Rule, Kind, Name string }

// Gate decides what fails a run.
type Gate struct {
	FailOn Threshold
	Accept []Acceptance
}

// Accepts reports whether the user knows of a finding or a piece of advice.
func (g Gate) Accepts(f engine.Finding) bool {
	return f.Outcome != engine.Patched && slices.ContainsFunc(g.Accept, func(a Acceptance) bool {
		named, _ := path.Match(a.Name, f.Name)
		return (a.Rule == "" || a.Rule == f.Rule) && (a.Kind == "" || strings.EqualFold(a.Kind, f.Kind)) && (a.Name == "" || named)
	})
}

// Fails reports whether a finding or a piece of advice trips --fail-on.
func (g Gate) Fails(f engine.Finding) bool { return g.FailOn.Reached(f.Outcome) && !g.Accepts(f) }

// Mark sets Accepted throughout a report.
func (g Gate) Mark(r *Report) {
	for _, list := range [][]Finding{r.Findings, r.Advice} {
		for i := range list {
			list[i].Accepted = g.Accepts(list[i].Finding)
		}
	}
}

// Failing returns how much of a report fails a run, and by which rules.
func (g Gate) Failing(r *Report) (count int, rules []string) {
	for _, list := range [][]Finding{r.Findings, r.Advice} {
		for _, f := range list {
			if !g.Fails(f.Finding) {
				continue
			}
			if count++; !slices.Contains(rules, f.Rule) {
				rules = append(rules, f.Rule)
			}
		}
	}
	return count, rules
}
