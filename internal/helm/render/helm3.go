package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/helm/gated"
)

type helm3 struct{}

func (helm3) meets(constraint, kubeVersion string) bool {
	return chartutil.IsCompatibleRange(constraint, kubeVersion)
}

func (helm3) parseKubeVersion(flag string) (version, minor string, err error) {
	parsed, err := chartutil.ParseKubeVersion(flag)
	if err != nil {
		return "", "", err
	}
	return parsed.Version, parsed.Minor, nil
}

func (helm3) apiVersions() []string { return chartutil.DefaultVersionSet }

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
		KubeVersion: chartutil.KubeVersion{Version: in.kubeVersion, Major: "1", Minor: in.minor},
		APIVersions: in.apiVersions,
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	seen.HelmVersion.Version = cmp.Or(linkedVersion("helm.sh/helm/v3"), seen.HelmVersion.Version)
	top, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, given, in.release, seen, true)
	if err != nil {
		return nil, err
	}
	values, err := top.Table("Values")
	return &preparedChart{chart: loaded, values: values, execute: func(_ context.Context, apiVersions []string) (map[string]string, error) {
		seen.APIVersions = apiVersions
		top, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, given, in.release, seen, true)
		switch {
		case err != nil:
			return nil, err
		case in.lookup != nil && !in.enableDNS:
			return engine.RenderWithClientProvider(loaded, top, in.lookup)
		case in.lookup != nil && callsLookup(loaded):
			return nil, errors.New("as Helm 3, a chart cannot have both lookup and --enable-dns: add --helm-version 4, or use `chartshim helm template`")
		}
		return engine.Engine{EnableDNS: in.enableDNS}.Render(loaded, top)
	}}, err
}

func callsLookup(loaded *chart.Chart) bool {
	for template := range gated.Templates(loaded) {
		if bytes.Contains(template, []byte("lookup ")) {
			return true
		}
	}
	return false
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
