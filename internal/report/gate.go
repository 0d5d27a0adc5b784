package report

import (
	"path"
	"regexp"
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
	// Previews says that nothing is deployed, so that a finding which would stop that fails nothing.
	Previews bool
}

// Accepts reports whether the user knows of a finding or a piece of advice.
func (g Gate) Accepts(f engine.Finding) bool {
	return f.Outcome != engine.Patched && slices.ContainsFunc(g.Accept, func(a Acceptance) bool {
		named, _ := path.Match(a.Name, f.Name)
		return (a.Rule == "" || a.Rule == f.Rule) && (a.Kind == "" || strings.EqualFold(a.Kind, f.Kind)) && (a.Name == "" || named)
	})
}

// Fails reports whether a finding stops the run, or trips --fail-on, as a piece of advice can too.
func (g Gate) Fails(f engine.Finding) bool {
	return (f.Stops && !g.Previews || g.FailOn.Reached(f.Outcome)) && !g.Accepts(f)
}

// Mark sets Accepted throughout a report.
func (g Gate) Mark(r *Report) {
	for _, list := range [][]Finding{r.Findings, r.Advice} {
		for i := range list {
			list[i].Accepted = g.Accepts(list[i].Finding)
		}
	}
}

// Failing returns all of a report that fails a run.
func (g Gate) Failing(r *Report) (failing []Finding) {
	for _, list := range [][]Finding{r.Findings, r.Advice} {
		for _, f := range list {
			if g.Fails(f.Finding) {
				failing = append(failing, f)
			}
		}
	}
	return failing
}

// Acceptances returns the value of --accept that lets some findings pass. It names their objects, unless a rule has many.
func Acceptances(findings []Finding) string {
	const mostObjects = 3
	var all []string
	for _, ofRule := range groupBy(pointersTo(findings), func(f *Finding) string { return f.Rule }) {
		var named []string
		for _, f := range ofRule {
			if one := f.Rule + ":" + f.Kind + "/" + f.Name; !slices.Contains(named, one) {
				named = append(named, one)
			}
		}
		if len(named) > mostObjects || slices.ContainsFunc(named, func(one string) bool { return !plainAcceptance.MatchString(one) }) {
			named = []string{ofRule[0].Rule}
		}
		all = append(all, named...)
	}
	return strings.Join(all, ",")
}

// plainAcceptance is one that a shell takes as it is.
var plainAcceptance = regexp.MustCompile(`^[a-z-]+:\w+/[\w.:-]+$`)
