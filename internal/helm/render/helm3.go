package render

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/capabilities"
)

type helm3 struct{}

func (helm3) meets(constraint, kubeVersion string) bool {
	return chartutil.IsCompatibleRange(constraint, kubeVersion)
}

// parseValues reads the first document alone.
func (helm3) parseValues(data []byte) (table, error) {
	var parsed table
	err := yaml.Unmarshal(data, &parsed)
	return parsed, err
}

func (helm3) parseSetJSON(argument string, into table) error {
	return strvals.ParseJSON(argument, into)
}

func (helm3) prepare(loaded *chart.Chart, given table, in setting) (*preparedChart, error) {
	if err := chartutil.ProcessDependenciesWithMerge(loaded, given); err != nil {
		return nil, err
	}
	seen := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: in.kubeVersion, Major: "1", Minor: strconv.Itoa(in.target.Minor())},
		APIVersions: in.target.APIVersions(),
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	seen.HelmVersion.Version = cmp.Or(linkedVersion("helm.sh/helm/v3"), seen.HelmVersion.Version)
	top, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, given, in.release, seen, true)
	if err != nil {
		return nil, err
	}
	values, err := top.Table("Values")
	return &preparedChart{chart: loaded, values: values, execute: func(context.Context) (map[string]string, error) {
		return engine.Engine{EnableDNS: in.enableDNS}.Render(loaded, top)
	}, again: func(_ context.Context, target *capabilities.Target) (map[string]string, error) {
		seen.APIVersions = target.APIVersions()
		top, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, given, in.release, seen, true)
		if err != nil {
			return nil, err
		}
		return engine.Engine{EnableDNS: in.enableDNS}.Render(loaded, top)
	}}, err
}

// splitDocuments cuts at any line that starts with "---".
func (helm3) splitDocuments(text string) []string {
	const blanks = " \t\r\n\f"
	var documents []string
	text = strings.TrimPrefix(strings.TrimSpace(text), "---")
	for more := true; more; {
		var before string
		before, text, more = strings.Cut(strings.TrimLeft(text, blanks), "\n---")
		if before != "" {
			documents = append(documents, strings.TrimSpace(before))
		}
	}
	return documents
}

func (helm3) installOrder() []string { return releaseutil.InstallOrder }
