package scan

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// judgement is all that a scan has to tell of one release.
type judgement struct {
	report.Release
	told     []report.Finding
	warnings []string
	failures []error

	// heeded holds the rules behind each reason for attention.
	heeded map[string][]string
	// hasStrayField says that only the opt-in rule undeclared-field repairs one of its faults.
	hasStrayField bool
	// blockedNow says that its manifest has an API which the cluster lacks already.
	blockedNow bool
	// repairable says that the rules move or drop each object that the target does not serve.
	repairable bool
	// mendedByUpgrade says that an upgrade through the wrapper makes one of its repairs.
	mendedByUpgrade bool
	// stuck says that it is blocked by something that no finding tells.
	stuck bool
}

// lower gives a reason for a verdict. The worst verdict stands.
func (j *judgement) lower(to report.Verdict, reason string) {
	if j.Verdict != report.Blocked {
		j.Verdict = to
	}
	if !slices.Contains(j.Reasons, reason) {
		j.Reasons = append(j.Reasons, reason)
	}
}

// heed asks for attention because of a rule. Rules that give the same reason share it.
func (j *judgement) heed(reason, rule string) {
	if slices.Contains(j.heeded[reason], rule) {
		return
	}
	told := func() string { return reason + " (" + joined(j.heeded[reason]) + ")" }
	i := slices.Index(j.Reasons, told())
	if j.heeded[reason] = append(j.heeded[reason], rule); i >= 0 {
		j.Reasons[i] = told()
	}
	j.lower(report.Attention, told())
}

func (j *judgement) fail(verdict report.Verdict, reason string, err error) {
	j.lower(verdict, reason)
	j.failures = append(j.failures, err)
}

// judge draws a verdict from what the rules have found in a revision.
func (s *scanner) judge(j *judgement, inspected *plan.Plan, chart release.Chart) {
	j.heeded, j.repairable = map[string][]string{}, true
	// Helm looks up each stored object's API, whatever rules are on and whatever the object is exempt from.
	for _, ref := range inspected.Unserved {
		told := slices.DeleteFunc(slices.Clone(inspected.Findings), func(f engine.Finding) bool { return f.Ref != ref })
		j.lower(report.Blocked, ref.APIVersion+" "+ref.Kind+" is not served")
		j.blockedNow = j.blockedNow || !s.Present.Serves(ref.APIVersion, ref.Kind)
		j.stuck = j.stuck || len(told) == 0
		j.repairable = j.repairable && slices.ContainsFunc(told, func(f engine.Finding) bool { return f.Repaired() && slices.Contains(plan.APIRules(), f.Rule) })
	}
	for _, f := range inspected.Findings {
		if f.Kind != "" && !s.Target.Serves(f.APIVersion, f.Kind) && !slices.Contains(inspected.Unserved, f.Ref) {
			j.lower(report.Attention, "a hook's "+f.APIVersion+" "+f.Kind+" is not served")
		}
	}
	j.take(&inspected.Result)
	if inspected.Unpatchable {
		j.heed("plain Helm cannot patch it", apis.StaleBodyName)
	}
	if inspected.LastMinor > 0 {
		j.BreaksAt = fmt.Sprint("1.", inspected.LastMinor+1)
	}

	if s.Rules.Runs(apis.KubeVersionName) && !allows(chart.KubeVersion, s.Target.KubeVersion()) {
		j.take(&engine.Result{Findings: []engine.Finding{{
			Rule: apis.KubeVersionName, Outcome: engine.Unfixed, Ref: engine.Ref{Kind: "Chart", Name: chart.Name}, Source: chart.Name + "/Chart.yaml",
			Message: fmt.Sprintf("the chart's kubeVersion %q leaves out 1.%d: upgrade to a chart that allows it, or pass --ignore-kube-version", chart.KubeVersion, s.Target.Minor()),
		}}})
	}
}

var ruleNamed = sync.OnceValue(func() map[string]engine.Rule {
	named := map[string]engine.Rule{}
	for _, rule := range rules.All() {
		named[rule.Name] = rule
	}
	return named
})

// take keeps what the rules found, with the reasons that it gives for attention.
func (j *judgement) take(result *engine.Result) {
	j.warnings = append(j.warnings, result.Warnings...)
	for _, f := range result.Told() {
		j.told = append(j.told, report.Finding{Finding: f})
	}
	for _, f := range result.Findings {
		j.mendedByUpgrade = j.mendedByUpgrade || f.Repaired() && f.Rule != duplicates.KeyName
		j.hasStrayField = j.hasStrayField || f.Repaired() && f.Rule == custom.UndeclaredName
		rule := ruleNamed()[f.Rule]
		if rule.RefusedByApply {
			j.heed("Helm 4's server-side apply would refuse it", f.Rule)
		}
		switch {
		case f.Outcome == engine.Unfixed:
			j.heed("no safe repair", f.Rule)
		case f.Outcome == engine.Lossy:
			j.heed("the repair is lossy", f.Rule)
		case rule.RollsPods:
			j.heed("the repair rolls pods", f.Rule)
		}
	}
}

// allows is true of a range that cannot be read: Helm has passed it once.
func allows(versions, kubeVersion string) bool {
	constraint, err := semver.NewConstraint(versions)
	version, versionErr := semver.NewVersion(kubeVersion)
	return versions == "" || err != nil || versionErr != nil || constraint.Check(version)
}

func joined(names []string) string { return strings.Join(names, ", ") }
