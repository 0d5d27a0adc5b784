package render

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
)

// assemble joins the rendered templates byte for byte as `helm template` does.
func (r *renderer) assemble(loaded *chart.Chart, rendered map[string]string) (*Result, error) {
	maps.DeleteFunc(rendered, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, objects, err := releaseutil.SortManifests(rendered, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}

	result := &Result{Warnings: r.warnings}
	listed := map[string]bool{}
	add := func(source, text string) {
		for _, part := range []string{"---\n# Source: ", source, "\n", text, "\n"} {
			result.Stream = append(result.Stream, part...)
		}
		if !listed[source] {
			listed[source] = true
			result.Sources = append(result.Sources, source)
		}
	}
	if r.IncludeCRDs {
		for _, crd := range loaded.CRDObjects() {
			add(crd.Filename, string(crd.File.Data))
		}
	}
	for _, object := range objects {
		add(object.Name, object.Content)
	}
	result.Stream = append(bytes.TrimSpace(result.Stream), '\n')
	for _, hook := range hooks {
		if !r.NoHooks && (!r.SkipTests || !slices.Contains(hook.Events, release.HookTest)) {
			add(hook.Path, hook.Manifest)
		}
	}
	return result, nil
}
