package transforms

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest"
)

// Options adjust a repair. The zero value runs the default rules.
type Options struct {
	// Name is what errors call the stream, such as its file's path.
	Name string
	// Enable and Disable name rules; a rule in both runs. Disable also takes
	// "all", which leaves only what Enable names.
	Enable, Disable []string
	// Components holds the version of "kube-scheduler", "spark-operator" or
	// "dask-operator". One that is absent is read from its image in the stream.
	Components map[string]string

	// KeepFirstEnv lists env names whose first entry wins, not their last.
	KeepFirstEnv []string
	// Renames are the user's own APIs that moved with no change to their body.
	Renames []Rename
	// PodSpecs are further places where custom resources hold a pod spec.
	PodSpecs []PodSpecPath

	// Partial says that the stream is one file of several, so an object that is
	// absent from it may still exist.
	Partial bool
	// ArgoCD says that Argo CD will apply the stream. Its client-side apply loses
	// a deduped entry, so such an object is switched to server-side apply, or,
	// where the target refuses that, keeps its duplicates.
	ArgoCD bool

	Limits Limits
}

// Rename moves every object of a kind from one apiVersion to another. A chain
// of them is followed until the target serves the version, or to its end.
type Rename struct{ Kind, From, To string }

// PodSpecPath locates pod specs in a custom resource.
type PodSpecPath struct {
	Group, Kind string
	// Path is dotted, with "[]" for every item of a list and "*" for every field
	// of a map, as in "spec.pools[].template.spec".
	Path string
}

// Limits bound what a stream may cost. A zero field takes its default.
type Limits struct {
	// StreamBytes defaults to 256 MiB, and DocumentBytes to 16 MiB.
	StreamBytes, DocumentBytes int
	// Depth is how deep a document may nest. It defaults to 1,000.
	Depth int
	// AliasNodes is how many nodes a document's aliases may expand to. It
	// defaults to 250,000.
	AliasNodes int
}

const (
	allRules = "all"

	componentScheduler = "kube-scheduler"
	componentSpark     = "spark-operator"
	componentDask      = "dask-operator"
)

// Runs reports whether the rule of that name runs under these options.
func (o Options) Runs(rule string) bool {
	return slices.ContainsFunc(o.rules(), func(r Rule) bool { return r.Name == rule })
}

func (o Options) rules() []Rule {
	return slices.DeleteFunc(Rules(), func(rule Rule) bool { return !o.runs(rule.Name, rule.OptIn) })
}

func (o Options) runs(rule string, optIn bool) bool {
	off := optIn || slices.Contains(o.Disable, rule) || slices.Contains(o.Disable, allRules)
	return !off || slices.Contains(o.Enable, rule)
}

func (o Options) limits() manifest.Limits { return manifest.Limits(o.Limits) }
