package transforms

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/patches"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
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
	// a deduped entry, so such an object gets the sync option that DedupeSync
	// chooses, or, where that would do harm, keeps its duplicates.
	ArgoCD     bool
	DedupeSync DedupeSync

	Limits Limits
}

// DedupeSync is how Argo CD is to sync an object whose duplicates were merged. The zero value is SyncServerSide.
type DedupeSync string

// These are the values of the Argo CD plugin's parameter dedupe-sync.
const (
	// SyncAuto replaces the object where that loses nothing.
	SyncAuto DedupeSync = "auto"
	// SyncServerSide applies it server-side. Up to 3.5, Argo CD cannot compare it while the live one holds duplicates.
	SyncServerSide DedupeSync = "server-side"
	// SyncNone adds no sync option, which is right where no live object holds a duplicate.
	SyncNone DedupeSync = "none"
)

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
	// defaults to 250,000. The whole stream's may expand to as many, and further
	// in line with its size.
	AliasNodes int
}

// Runs reports whether Apply runs the rule of that name under these options. It runs
// none that needs a cluster, a chart or the config file's patches.
func (o Options) Runs(rule string) bool {
	return rule != patches.Name && o.internal().RunsOnStream(rule)
}

// Validate returns the error that Apply would give for these options.
func (o Options) Validate() error {
	if !slices.Contains([]DedupeSync{"", SyncAuto, SyncServerSide, SyncNone}, o.DedupeSync) {
		return fmt.Errorf("DedupeSync: %q is not one of auto, server-side, none", o.DedupeSync)
	}
	return o.internal().Validate()
}

func (o Options) internal() rules.Options {
	options := rules.Options{
		Enable: o.Enable, Disable: o.Disable, Components: o.Components,
		KeepFirstEnv: o.KeepFirstEnv, ArgoCD: o.ArgoCD, DedupeSync: string(cmp.Or(o.DedupeSync, SyncServerSide)), Limits: manifest.Limits(o.Limits),
	}
	for _, rename := range o.Renames {
		options.Renames = append(options.Renames, apis.Rename(rename))
	}
	for _, path := range o.PodSpecs {
		options.PodSpecs = append(options.PodSpecs, podspecs.Path(path))
	}
	return options
}
