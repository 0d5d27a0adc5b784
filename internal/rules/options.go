package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules/admission"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/custom"
	"github.com/chartshim/chartshim/internal/rules/fields"
	"github.com/chartshim/chartshim/internal/rules/operators"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// Options choose and adjust the rules. The zero value runs the default ones.
type Options struct {
	// Enable and Disable name rules; a rule in both runs. Disable also takes
	// "all", which leaves only what Enable names.
	Enable, Disable []string
	Components      component.Versions

	// KeepFirstEnv lists env names whose first entry wins, not their last.
	KeepFirstEnv []string
	Renames      apis.Renames
	// PodSpecs are further places where custom resources hold a pod spec.
	PodSpecs []podspecs.Path
	// Schemas are where those of custom resources come from, besides the input.
	Schemas custom.Sources
	// ArgoCD says that Argo CD will apply the result.
	ArgoCD bool
	// DedupeSync says how it is to sync an object that was deduped.
	DedupeSync string
	Admission  admission.Levels
	// Operators is what a cluster tells the rules for operators, if there is one.
	Operators operators.Cluster
	// Unharmed, if set, knows the objects as they were before Helm 4 encoded them anew.
	Unharmed fields.Unharmed

	// Patches and Images are the user's own changes.
	Patches []patches.Patch
	Images  []patches.Image
	// Release and Chart name what is being repaired, where that is known. An entry
	// of Patches or Images may be limited to either.
	Release, Chart string

	Limits manifest.Limits
}

// WithoutPatches returns the options for what must not get the user's own changes:
// a stored record, which has had them, and a file that is rewritten in place.
func (o Options) WithoutPatches() Options {
	o.Patches, o.Images = nil, nil
	return o
}

// Engine returns the rules that run under these options, ready for a target.
func (o Options) Engine(target *capabilities.Target) engine.Engine {
	e := engine.Engine{Target: target, Limits: o.Limits, CheckName: checkRuleName}
	for _, rule := range o.list() {
		if o.runs(rule) {
			e.Rules = append(e.Rules, rule)
		}
		if rule.Advise != nil && o.Advises(rule.Name) {
			e.Advisers = append(e.Advisers, rule)
		}
	}
	return e
}

// EngineWithNoTarget returns those rules whose repairs are right on any cluster.
func (o Options) EngineWithNoTarget() engine.Engine {
	standIn, _ := capabilities.ForVersion(fmt.Sprint("1.", lifecycle.Newest)) // it is known
	names := slices.DeleteFunc(Names(), func(name string) bool {
		return !strings.HasPrefix(name, "duplicate-") && !strings.HasPrefix(name, "spark-") &&
			!slices.Contains([]string{fields.ReencodingName, "unquoted-string", "empty-value", "dask-env", admission.OpenShiftIDsName, patches.Name}, name)
	})
	return o.Only(names...).Engine(standIn)
}

// Runs reports whether the rule of that name runs under these options.
func (o Options) Runs(name string) bool {
	return slices.ContainsFunc(All(), func(rule engine.Rule) bool { return rule.Name == name && o.runs(rule) })
}

// RunsOnStream is Runs for a run that has nothing but the engine.
func (o Options) RunsOnStream(name string) bool {
	return slices.ContainsFunc(o.list(), func(rule engine.Rule) bool {
		return rule.Name == name && o.runs(rule) && (!rule.Needs.Cluster && !rule.Needs.Chart || rule.Each != nil || rule.Last != nil)
	})
}

// Advises reports whether the rule of that name may give advice: all do but the disabled.
func (o Options) Advises(name string) bool {
	return slices.Contains(o.Enable, name) || !slices.Contains(o.Disable, name) && !slices.Contains(o.Disable, engine.AllRules)
}

// AdvisesIf is Advises for a costly rule, which runs only where it is wanted or enabled by name.
func (o Options) AdvisesIf(wanted bool, name string) bool {
	return wanted && o.Advises(name) || slices.Contains(o.Enable, name)
}

// Only narrows the options to those of some rules that they leave on.
func (o Options) Only(names ...string) Options {
	on := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !o.Runs(name) })
	o.Enable, o.Disable = on, []string{engine.AllRules}
	return o
}

func (o Options) runs(rule engine.Rule) bool {
	return o.Advises(rule.Name) && (!rule.OptIn || slices.Contains(o.Enable, rule.Name))
}
