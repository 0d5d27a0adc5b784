package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"text/template"
	"unicode"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/strvals"
	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/chartshim/chartshim/internal/helm/chartsource"
)

type helm4 struct{}

// meets goes by the version without a vendor's suffix.
func (helm4) meets(constraint, kubeVersion string) bool {
	parsed, err := common.ParseKubeVersion(kubeVersion)
	return err == nil && chartutil.IsCompatibleRange(constraint, parsed.String())
}

func (helm4) parseKubeVersion(flag string) (version, minor string, err error) {
	parsed, err := common.ParseKubeVersion(flag)
	if err != nil {
		return "", "", err
	}
	return parsed.Version, parsed.Minor, nil
}

func (helm4) apiVersions() []string { return common.DefaultVersionSet }

// parseValues merges every document.
func (helm4) parseValues(data []byte) (table, error) { return loader.LoadValues(bytes.NewReader(data)) }

// parseSetJSON also takes a whole object. The grammar of KEY=VALUE is Helm 3's.
func (helm4) parseSetJSON(argument string, into table) error {
	object := strings.TrimSpace(argument)
	if !strings.HasPrefix(object, "{") {
		return strvals.ParseJSON(argument, into)
	}
	var parsed table
	if err := json.Unmarshal([]byte(object), &parsed); err != nil {
		return err
	}
	merge(into, parsed)
	return nil
}

func (helm4) prepare(loaded *chart.Chart, given table, in setting) (*preparedChart, error) {
	root := chartsource.ToHelm4(loaded)
	if err := chartutil.ProcessDependencies(root, given); err != nil {
		return nil, err
	}
	kubeVersion, err := common.ParseKubeVersion(in.kubeVersion)
	if err != nil {
		return nil, err
	}
	seen := &common.Capabilities{KubeVersion: *kubeVersion, APIVersions: in.apiVersions, HelmVersion: common.DefaultCapabilities.HelmVersion}
	seen.HelmVersion.Version = cmp.Or(linkedVersion("helm.sh/helm/v4"), seen.HelmVersion.Version)
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(root, given, common.ReleaseOptions(in.release), seen, true)
	if err != nil {
		return nil, err
	}
	values, err := top.Table("Values")
	templates := engine.Engine{EnableDNS: in.enableDNS}
	if in.lookup != nil {
		templates.CustomTemplateFuncs = template.FuncMap{"lookup": in.lookup}
	}
	return &preparedChart{chart: chartsource.FromHelm4(root), values: values, execute: func(ctx context.Context, apiVersions []string) (map[string]string, error) {
		seen.APIVersions = apiVersions
		top, err := valuesutil.ToRenderValuesWithSchemaValidation(root, given, common.ReleaseOptions(in.release), seen, true)
		if err != nil {
			return nil, err
		}
		return templates.RenderWithContext(ctx, root, top)
	}}, err
}

// splitDocuments cuts at any line that starts with "---". As in Helm 4.2, only a
// template's last document keeps its trailing blanks; from 4.3 on, each does.
func (helm4) splitDocuments(text string) []string {
	var documents []string
	for document := range strings.SplitAfterSeq("\n"+strings.TrimLeftFunc(text, unicode.IsSpace), "\n---") {
		if before, cut := strings.CutSuffix(document, "\n---"); cut {
			document = strings.TrimRight(before, " \t\r\n\f")
		}
		if document = strings.TrimLeftFunc(document, unicode.IsSpace); document != "" {
			documents = append(documents, document)
		}
	}
	return documents
}

func (helm4) installOrder() []string { return releaseutil.InstallOrder }
