package render

import (
	"io"

	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/lookup"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Options are those of the public package, and those from Ungate on.
type Options struct {
	ReleaseName, Namespace string
	Values                 Values
	Source                 chartsource.Options
	Dependencies           Dependencies
	HelmVersion            int

	IncludeCRDs, NoHooks, SkipTests, IsUpgrade bool
	KeepKubeVersion, IgnoreKubeVersion         bool
	SkipSchemaValidation, EnableDNS            bool
	Root                                       string

	// Ungate renders a second time where the templates ask for an API that is gone.
	Ungate bool
	// BaseValues lie below Values. DefaultValues, if set, replace the chart's values.yaml.
	BaseValues, DefaultValues table
	// Secrets are values that no error may show.
	Secrets      []string
	Capabilities Capabilities
	// Lookup, if set, finds what the chart looks up.
	Lookup lookup.Func
	// FindUnused looks for the values that no template reads.
	FindUnused bool
	// Written are the documents that BaseValues were merged from. They still have their anchors.
	Written []*tree.Node
}

// Values override the chart's own.
type Values struct {
	Files                                        []string
	YAML                                         []byte
	SetJSON, Set, SetString, SetFile, SetLiteral []string
	Stdin                                        io.Reader
}

// Dependencies is a way to treat a chart that lacks a dependency.
type Dependencies int

// These are in the public package's order.
const (
	RequireDependencies Dependencies = iota
	BuildDependencies
	UpdateDependencies
)
