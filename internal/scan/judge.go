package scan

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/live"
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

// judge is a pure function of a revision, but for the CRDs that the rules look up.
func (s *scanner) judge(j *judgement, content release.Content, chart release.Chart) {
	j.Chart, j.ChartVersion, j.heeded = chart.Name, chart.Version, map[string][]string{}
	e := s.engineFor(j.Namespace)
	result, objects, err := repair(e, fmt.Sprintf("the manifest of revision %d", j.Revision), content.Manifest)
	if err != nil {
		j.fail(report.Attention, "not judged: its manifest could not be read", err)
		return
	}
	// Helm looks up each stored object's API, whatever rules are on and whatever the object is exempt from.
	j.blockedNow, j.repairable = len(unserved(objects, s.Present)) > 0, true
	for _, object := range unserved(objects, s.Target) {
		told := slices.DeleteFunc(slices.Clone(result.Findings), func(f engine.Finding) bool { return f.Ref != object })
		j.lower(report.Blocked, object.APIVersion+" "+object.Kind+" is not served")
		j.stuck = j.stuck || len(told) == 0
		j.repairable = j.repairable && slices.ContainsFunc(told, func(f engine.Finding) bool { return f.Repaired() && slices.Contains(apiRules, f.Rule) })
	}
	j.take(result)

	// An upgrade reads no stored hook, but the same chart renders it again, and an uninstall runs it.
	for _, hook := range content.Hooks {
		result, err := e.Repair(engine.Policy{MayEmpty: true, Partial: true}, engine.File{Name: hook.Path, Source: hook.Path, Text: []byte(hook.Manifest)})
		if err != nil {
			j.fail(report.Attention, "not judged: a hook could not be read", err)
			continue
		}
		for _, f := range result.Findings {
			if !s.Target.Serves(f.APIVersion, f.Kind) {
				j.lower(report.Attention, "a hook's "+f.APIVersion+" "+f.Kind+" is not served")
				j.mendedByUpgrade = j.mendedByUpgrade || f.Repaired()
			}
		}
		j.take(result)
	}
	if s.Rules.Runs(live.KubeVersionName) && !allows(chart.KubeVersion, s.Target) {
		j.take(&engine.Result{Findings: []engine.Finding{{
			Rule: live.KubeVersionName, Outcome: engine.Unfixed, Ref: engine.Ref{Kind: "Chart", Name: chart.Name}, Source: chart.Name + "/Chart.yaml",
			Message: fmt.Sprintf("the chart's kubeVersion %q leaves out 1.%d: upgrade to a chart that allows it, or pass --ignore-kube-version", chart.KubeVersion, s.Target.Minor()),
		}}})
	}
}

// apiRules are those that move an object to a served API, or drop it.
var apiRules = []string{apis.RemovedKindName, apis.VersionName, custom.VersionName}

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

// repair runs rules over a manifest, and also returns its objects as they were given.
func repair(e engine.Engine, name, manifest string) (*engine.Result, []engine.Ref, error) {
	var (
		objects []engine.Ref
		noting  sync.Mutex
	)
	// The engine asks about each object, which saves a second parse.
	note := func(object engine.Ref) engine.Exception {
		noting.Lock()
		defer noting.Unlock()
		objects = append(objects, object)
		return engine.Exception{}
	}
	result, err := e.Repair(engine.Policy{MayEmpty: true, Except: note}, engine.File{Name: name, Text: []byte(manifest)})
	return result, objects, err
}

// unserved picks the objects that Helm could not look up, in a steady order.
func unserved(objects []engine.Ref, target *capabilities.Target) []engine.Ref {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o engine.Ref) bool { return o.Kind == "" || target.Serves(o.APIVersion, o.Kind) })
	slices.SortFunc(objects, func(a, b engine.Ref) int {
		return slices.Compare([]string{a.Kind, a.APIVersion, a.Name}, []string{b.Kind, b.APIVersion, b.Name})
	})
	return slices.Compact(objects)
}

// allows is true of a range that cannot be read: Helm has passed it once.
func allows(versions string, target *capabilities.Target) bool {
	constraint, err := semver.NewConstraint(versions)
	version, versionErr := semver.NewVersion(target.KubeVersion())
	return versions == "" || err != nil || versionErr != nil || constraint.Check(version)
}

func joined(names []string) string { return strings.Join(names, ", ") }
