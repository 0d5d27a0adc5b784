package releases

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
)

// OfKustomization returns the release of an entry of helmCharts. helm is that of the Overlay it is built in, if any.
func (rd *Reader) OfKustomization(entry kustomize.Chart, helm *render.Capabilities) *Release {
	return rd.declare(engine.Ref{Kind: "Chart", Name: entry.Name}, Place{}, func(r *reading) error {
		how := &r.Render
		how.ReleaseName, how.Namespace = cmp.Or(entry.ReleaseName, entry.NameTemplate, "release-name"), cmp.Or(entry.Namespace, how.Namespace)
		how.IncludeCRDs, how.NoHooks, how.SkipTests, how.Lookup = entry.IncludeCRDs, entry.SkipHooks, entry.SkipTests, nil
		how.Capabilities = render.Capabilities{OfHelm: true, KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions}
		if helm != nil {
			how.Capabilities, how.HelmVersion = *helm, cmp.Or(how.HelmVersion, 4)
		}
		if err := r.useInflatedChart(entry); err != nil {
			return err
		}
		if strings.Contains(how.ReleaseName, "{{") {
			return errors.New("its nameTemplate is not run; give it a releaseName")
		}
		return r.readInflatedValues(entry)
	})
}

func (r *reading) useInflatedChart(entry kustomize.Chart) error {
	home := from(filepath.Dir(entry.Kustomization), cmp.Or(entry.Home, "charts"))
	if entry.Repo != "" && entry.Version != "" {
		home = filepath.Join(home, entry.Name+"-"+entry.Version)
	}
	switch path := filepath.Join(home, entry.Name); {
	case isChart(path):
		r.useLocal(path)
		return nil
	case entry.Repo == "":
		return elsewhere(entry.Name)
	case entry.Devel && entry.Version == "":
		entry.Version = ">0.0.0-0"
	}
	return r.useRemote(remote{entry.Repo, entry.Name, entry.Version})
}

func (r *reading) readInflatedValues(entry kustomize.Chart) error {
	dir := filepath.Dir(entry.Kustomization)
	path, name := from(dir, entry.ValuesFile), entry.ValuesFile
	if name == "" {
		chart, err := r.chartFolder()
		if err != nil {
			return err
		}
		path, name = filepath.Join(chart, "values.yaml"), "values.yaml"
	}
	data, err := readValues(path, name)
	if err != nil && (entry.ValuesFile != "" || exists(path)) {
		return err
	}
	if len(entry.ValuesInline) > 0 {
		if data, err = withInline(data, entry); err != nil { // which would quote a value
			return brokenError{fmt.Errorf("kustomize cannot merge its valuesInline with %s", name)}
		}
	}
	if err := r.addValues(name, data); err != nil {
		return err
	}
	for _, name := range entry.AdditionalValuesFiles {
		data, err := readValues(from(dir, name), name)
		if err := cmp.Or(err, r.addValues(name, data)); err != nil {
			return err
		}
	}
	return nil
}

// withInline merges as kustomize does, for which a null drops the key before Helm sees it.
func withInline(file []byte, entry kustomize.Chart) ([]byte, error) {
	if entry.ValuesMerge == "replace" {
		return k8syaml.Marshal(entry.ValuesInline)
	}
	above, err := yaml.FromMap(entry.ValuesInline)
	if err != nil {
		return nil, err
	}
	below := yaml.NewMapRNode(nil)
	if parsed, err := parseValues(3, "", file); err != nil {
		return nil, err
	} else if len(parsed) > 0 {
		if below, err = yaml.Parse(string(file)); err != nil {
			return nil, err
		}
	}
	if entry.ValuesMerge == "merge" {
		above, below = below, above
	}
	result, err := merge2.Merge(above, below, yaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	all, err := result.Map()
	if err != nil {
		return nil, err
	}
	return k8syaml.Marshal(all)
}
