package checks

import (
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/plan/shaped"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/patches"
)

const forgottenConfigName = "forgotten-config"

func forgottenConfig() check {
	return check{
		Rule: engine.Rule{
			Name:    forgottenConfigName,
			Summary: "Stops an upgrade that would drop the patches, images or opt-in repairs of the release",
			Doc: "An upgrade from another directory would silently lose the config file. This rule goes by [what the release " +
				"remembers](upgrades.md#what-a-release-remembers).",
			Link: "https://helm.sh/docs/topics/advanced/#post-rendering",
		},
		command: func(r *Run) (findings []engine.Finding) {
			if r.Operation != action.Upgrade || r.From == nil || r.NoHelm {
				return nil
			}
			record := shaped.Read(r.From.Manifest)
			var lost []string
			if len(record.Patches) > 0 && !slices.ContainsFunc(r.Options.Patches, func(p patches.Patch) bool { return r.isInScope(p.Scope) }) {
				lost = append(lost, "patches")
			}
			if len(record.Images) > 0 && !slices.ContainsFunc(r.Options.Images, func(i patches.Image) bool { return r.isInScope(i.Scope) }) {
				lost = append(lost, "images")
			}
			if len(lost) > 0 {
				findings = append(findings, r.stopOfRelease(forgottenConfigName, "it was deployed with "+strings.Join(lost, " and ")+
					", and this run has none for it; run it in the directory of the release's .chartshim.yaml, or set CHARTSHIM_CONFIG to that file"))
			}
			for _, rule := range slices.Sorted(maps.Keys(record.OptIn)) {
				if !r.on(rule) {
					findings = append(findings, r.undoneRepairs(rule, record.OptIn[rule])...)
				}
			}
			return findings
		},
	}
}

func (r *Run) isInScope(scope patches.Scope) bool {
	return (scope.Release == "" || scope.Release == r.Release.Name) &&
		(scope.Chart == "" || scope.Chart == r.Chart.Chart || strings.Contains(r.Chart.Stream, "/charts/"+scope.Chart+"/"))
}

// undoneRepairs names those of some objects that a rule, which is off now, would still repair.
func (r *Run) undoneRepairs(rule string, objects []string) (findings []engine.Finding) {
	options := r.Options
	options.Enable, options.Schemas.Unchecked = append(slices.Clip(options.Enable), rule), nil
	result, err := options.Engine(r.Target).Repair(engine.Policy{}, engine.File{Name: action.StreamName, Text: []byte(r.Chart.Stream)})
	if err != nil {
		return nil // the rules tell of that
	}
	for _, f := range result.Findings {
		if f.Rule == rule && f.Repaired() && slices.Contains(objects, f.Kind+"/"+f.Name) {
			f.Rule, f.Outcome, f.Line, f.Message = forgottenConfigName, engine.Unfixed, 0, "it was deployed with a repair of "+rule+", which this run would undo; "+rules.Enabling(rule)
			findings = append(findings, f.Stopping())
		}
	}
	return slices.Compact(findings)
}
