package render

import (
	"context"
	"runtime/debug"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// library is what differs between Helm's major versions once a chart is loaded.
type library interface {
	// meets reports whether a cluster's version is within a chart's kubeVersion.
	meets(constraint, kubeVersion string) bool
	parseKubeVersion(flag string) (version, minor string, err error)
	// apiVersions are those that Helm assumes without a cluster.
	apiVersions() []string
	parseValues(data []byte) (table, error)
	parseSetJSON(argument string, into table) error
	// prepare settles which subcharts are on, and the values of each.
	prepare(loaded *chart.Chart, given table, in setting) (*preparedChart, error)
	splitDocuments(text string) []string
	installOrder() []string
}

var libraries = map[int]library{3: helm3{}, 4: helm4{}}

// setting is what templates see and may do, beside their chart and values.
type setting struct {
	shown
	release   chartutil.ReleaseOptions
	lookup    lookupFunc
	enableDNS bool
}

// preparedChart holds the subcharts that are on, under their aliases.
type preparedChart struct {
	chart  *chart.Chart
	values table
	// execute gives the text of each template, by its path. Each call starts from
	// fresh values, since templates can change theirs.
	execute func(ctx context.Context, apiVersions []string) (map[string]string, error)
}

// linkedVersion is that of a module in this program, if known. Helm's library
// knows only its minor version; a released Helm has the patch linked in.
func linkedVersion(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return ""
}
