package releases

import (
	"cmp"
	"path/filepath"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// OfKustomization returns a release for each of the helmCharts of a kustomization in dir.
func OfKustomization(dir string, kustomization *tree.Node) []*Release {
	var found []*Release
	home := from(dir, cmp.Or(kustomization.Get("helmGlobals", "chartHome").Text(), "charts"))
	for _, entry := range kustomization.Get("helmCharts").Items() {
		found = append(found, declare("helmCharts entry "+entry.Get("name").Text(), func(r *Release) error {
			r.Name = cmp.Or(entry.Get("releaseName").Text(), "release-name")
			r.Namespace = cmp.Or(entry.Get("namespace"), kustomization.Get("namespace")).Text()
			return r.readHelmChart(entry, dir, home)
		}))
	}
	return found
}

func (r *Release) readHelmChart(entry *tree.Node, dir, home string) error {
	r.SkipCRDs = !entry.Get("includeCRDs").IsTrue()
	r.Chart = Chart{Repository: entry.Get("repo").Text(), Name: entry.Get("name").Text(), Version: entry.Get("version").Text()}
	if r.Chart.Repository != "" && r.Chart.Version != "" {
		home = filepath.Join(home, r.Chart.Name+"-"+r.Chart.Version)
	}
	if path := filepath.Join(home, r.Chart.Name); IsChart(path) {
		r.Chart = Chart{Path: path}
	} else if r.Chart.Repository == "" {
		return elsewhere(r.Chart.Name)
	}
	inline, how := entry.Get("valuesInline"), entry.Get("valuesMerge").Text()
	file := entry.Get("valuesFile").Text()
	if how == "merge" {
		// The file wins, and where none is named, that is the chart's own.
		merge(r.Values, inline)
		if file == "" && inline != nil && r.Chart.Path == "" {
			return errValuesInChart
		} else if file == "" && inline != nil {
			file = filepath.Join(r.Chart.Path, "values.yaml")
		}
	}
	if file != "" && (how != "replace" || inline == nil) {
		if err := r.addFile(dir, file); err != nil {
			return err
		}
	}
	if how != "merge" {
		merge(r.Values, inline)
	}
	for _, file := range entry.Get("additionalValuesFiles").Texts() {
		if err := r.addFile(dir, file); err != nil {
			return err
		}
	}
	return nil
}
