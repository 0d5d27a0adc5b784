// Package rules is the one ordered list of rules, and the options that choose and adjust them.
package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/admission"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/fields"
	"github.com/chartshim/chartshim/internal/rules/operators"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
	"github.com/chartshim/chartshim/internal/rules/scheduler"
)

// list makes every rule, in the order in which they run.
func (o Options) list() []engine.Rule {
	schemas := custom.NewSchemas(o.Schemas)
	pods := podspecs.Finder{Paths: o.PodSpecs, Renamed: o.Renames.Follow, Schemas: schemas}
	lists := duplicates.Config{Pods: pods, KeepFirstEnv: o.KeepFirstEnv, ArgoCD: o.ArgoCD, DedupeSync: o.DedupeSync}
	return append([]engine.Rule{
		fields.Reencoding(o.Unharmed),
		duplicates.Key(),
		fields.UnquotedString(pods),

		apis.RemovedKind(),
		apis.Version(o.Renames),
		apis.StaleBody(),
		custom.Version(schemas, o.Renames),
		custom.UnservedKind(schemas),

		fields.Undeclared(pods),
		fields.EmptyValue(),
		admission.OpenShiftIDs(o.Admission.RefusedIDs),
		advice.DeadField(advice.DeadFields{Pods: pods, Enabled: slices.Contains(o.Enable, advice.DeadFieldName), ArgoCD: o.ArgoCD}),

		duplicates.Env(lists),
		duplicates.Entry(lists),

		duplicates.Resource(),

		scheduler.Config(o.Components),
		scheduler.LeaderElection(o.Components),
		scheduler.RBAC(o.Components),

		operators.DaskEnv(o.Components, o.Operators),
		operators.SparkPullPolicy(o.Components, o.Operators),
		operators.SparkKueue(o.Components),

		patches.Rule(patches.Config{Patches: o.Patches, Images: o.Images, Release: o.Release, Chart: o.Chart, Pods: pods}),

		advice.DeprecatedAPI(),
		advice.FrozenRegistry(pods),
		advice.GatedObject(),
		advice.UnusedValue(),
		advice.UnstableValue(),

		admission.PodSecurity(o.Admission),
		apis.KubeVersion(),
		notChecked(),
	}, o.clusterRules()...)
}

// clusterRules are carried out by internal/plan/checks, which a program that only repairs streams must not import.
func (o Options) clusterRules() []engine.Rule {
	rules := catalog()
	for i := range rules {
		if rule := &rules[i]; rule.Name == custom.ChartCRDsName && o.ArgoCD {
			rule.Each, rule.Needs.CRDBodies = custom.SyncLargeCRD, true
		}
	}
	return rules
}

// All returns every rule with its default settings, in the order in which they run.
func All() []engine.Rule { return Options{}.list() }

// ForExample returns the options under which a rule alone works on its example.
func ForExample(name string) Options {
	return Options{Enable: []string{name}, Disable: []string{engine.AllRules}, Patches: patches.Example()}
}

// Enabling is the fix that switches an opt-in rule on.
func Enabling(rule string) string { return "set CHARTSHIM_ENABLE=" + rule }

// Names returns the name of every rule, in that order.
func Names() []string {
	var names []string
	for _, rule := range All() {
		names = append(names, rule.Name)
	}
	return names
}

// PlainDoc is a rule's Doc for a reader outside the manual, where its relative links lead nowhere.
func PlainDoc(rule engine.Rule) string {
	link := regexp.MustCompile(`\[([^][]+)\]\(([^()\s]+)\)`)
	return link.ReplaceAllStringFunc(strings.TrimSpace(rule.Doc), func(markdown string) string {
		switch parts := link.FindStringSubmatch(markdown); {
		case strings.HasPrefix(parts[2], "#"):
			return parts[1]
		case strings.Contains(parts[2], "://"):
			return parts[1] + " (" + parts[2] + ")"
		default:
			return parts[1] + " (docs/" + parts[2] + ")"
		}
	})
}
