package action

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
)

// StreamName is what messages call the stream that Helm rendered.
const StreamName = "the rendered chart"

// File is a file of a chart.
type File struct{ Path, Text string }

// Rendered is a chart as Helm will apply it, before any repair.
type Rendered struct {
	// Chart and Version are the chart's own.
	Chart, Version string `json:",omitempty"`
	// Revision is the one that Helm will store, where its dry run has told.
	Revision int `json:",omitempty"`
	// Stream is what a post-renderer is given, and Hooks are those that it lacks.
	Stream string
	Hooks  []release.Hook `json:",omitempty"`
	// CRDs are the files of crds/ that the values leave on, and CRDHooks the CRDs among Helm 2's crd-install hooks.
	CRDs     []File `json:",omitempty"`
	CRDHooks string `json:",omitempty"`

	// Reencodes says that Helm changes the text on its way to a post-renderer, which it so gets
	// only where a repair needs one. Original is the text from before that, once it is known.
	Reencodes bool   `json:",omitempty"`
	Original  string `json:",omitempty"`
	// BlockHeaders tell, by key, how the templates begin a block of text, and so how it ends before that.
	BlockHeaders map[string]string `json:",omitempty"`
	// PostRendered says that the user has a post-renderer, so that the text is changed in any case.
	PostRendered bool `json:",omitempty"`
	// Refused says that Helm's dry run failed after the render.
	Refused bool `json:",omitempty"`
	// OnlyCRDs says that the templates cannot render until crds/ is installed, which is then all that this run does.
	OnlyCRDs bool `json:",omitempty"`
	// NoPostRenderer says that Helm cannot hand this chart to a post-renderer.
	NoPostRenderer bool `json:",omitempty"`
	// FixedHooks are the manifests of those of Hooks that no repair can reach.
	FixedHooks []string `json:",omitempty"`

	// Findings and Warnings are those of the rules that need the chart itself.
	Findings []engine.Finding `json:",omitempty"`
	Warnings []string         `json:",omitempty"`

	// Hidden are the objects that the chart has only where the cluster has an API that it lacks.
	Hidden []Hidden `json:",omitempty"`
	// Revealed holds those of them that gated-object adds to Stream.
	Revealed string `json:",omitempty"`
}

// Hidden is an object behind an API.
type Hidden struct {
	engine.Ref
	API string
}

// Repairs is what Helm has to be given, to apply a chart as a plan has it.
type Repairs struct {
	// Stream says that it has to hand its stream to a post-renderer.
	Stream bool `json:",omitempty"`
	// Original says that the plan has to know Rendered.Original.
	Original bool `json:",omitempty"`
	// StoredAPIs says that it has to know Rendered.Hidden, for a release with objects in these APIs.
	StoredAPIs []string `json:",omitempty"`
	// Hooks are repairs of what templates render, and CRDs of the files of crds/. One that comes out empty is left out.
	Hooks, CRDs []FileRepair `json:",omitempty"`
}

// FileRepair is a text of a chart, and what is to stand in its place.
type FileRepair struct{ Path, Old, New string }
