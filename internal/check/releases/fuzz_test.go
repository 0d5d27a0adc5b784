package releases

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Reading changes no object and quotes no values file. Flux and Argo CD read nothing outside the repository.
func FuzzDeclarations(f *testing.F) {
	const flux = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: prod}\nspec:\n"
	const argo = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n"
	for _, seed := range []string{
		flux + "  chart: {spec: {chart: web, valuesFiles: [values.yaml], sourceRef: {kind: GitRepository}}}\n  values: {a: {b: null}}\n" +
			"  valuesFrom: [{kind: Secret, name: s}, {kind: Secret, name: s, valuesKey: k, targetPath: a.b}, {kind: ConfigMap, name: c, optional: true}]\n" +
			"---\nkind: Secret\nmetadata: {name: s}\ndata: {values.yaml: YToge2M6IGR9}\nstringData: {k: \"'x'\"}\n",
		flux + "  targetNamespace: a\n  chartRef: {kind: OCIRepository, name: o}\n---\nkind: OCIRepository\nmetadata: {name: o}\nspec: {url: oci://example.com/web, ref: {tag: v1}}\n",
		flux + "  chart: {spec: {chart: ../outside, sourceRef: {kind: GitRepository}}}\n",
		argo + "  source:\n    path: web\n    helm: {valueFiles: [../values.yaml, /broken.yaml], values: 'a: b'}\n",
		argo + "  sources:\n    - {ref: v}\n    - {chart: web, repoURL: example.com, helm: {valueFiles: [$v/link/values.yaml]}}\n",
		argo + "  source:\n    path: web\n    helm: {valuesObject: {a: 1}, parameters: [{name: a, value: 'b,c', forceString: true}], fileParameters: [{name: f, path: ../link/values.yaml}]}\n",
		flux + "  chartRef: {kind: ExternalArtifact, name: a}\n---\napiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nspec:\n  sources: [{alias: r, kind: GitRepository}]\n" +
			"  artifacts: [{name: a, copy: [{from: '@r/web/**', to: '@artifact/'}, {from: '@r/link/values.yaml', to: '@artifact/../a', strategy: Merge}]}]\n",
		"repositories: [{name: r, url: example.com, oci: true}]\nreleases:\n  - {name: a, chart: web, values: [values.yaml, {a: {b: 1}}], set: [{name: l, values: [1, 2]}]}\n  - {name: b, chart: r/b, values: [broken.yaml]}\n",
		"helmGlobals: {chartHome: .}\nhelmCharts:\n  - {name: web, valuesFile: values.yaml, valuesInline: {a: {b: 1}}, valuesMerge: merge, additionalValuesFiles: [broken.yaml]}\n",
	} {
		f.Add([]byte(seed))
	}
	top, err := filepath.EvalSymlinks(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	const secret, stolen = "hunter2", "stolen"
	root := filepath.Join(top, "repository")
	for name, text := range map[string]string{
		"repository/web/Chart.yaml": "name: web", "repository/values.yaml": "a: {password: " + secret + "}", "repository/broken.yaml": "a: *" + secret,
		"outside/Chart.yaml": "name: outside", "outside/values.yaml": "a: " + stolen,
	} {
		path := filepath.Join(top, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			f.Fatal("cannot write ", path)
		}
	}
	_ = os.Symlink(filepath.Join(top, "outside"), filepath.Join(root, "link")) // not every system has links

	target, _ := capabilities.ForVersion("1.34")
	f.Fuzz(func(t *testing.T, text []byte) {
		objects := documentsOf(text)
		all := tree.List(objects...)
		given := string(all.JSON())
		reader := NewReader(t.Context(), target, render.Options{}, false)
		defer reader.Close()
		at := Place{Root: root, Entry: root, Objects: objects, Catalog: Catalog{}}
		at.Catalog.Add(at)
		var confined []*Release
		for _, object := range objects {
			confined = append(confined, reader.Of(object, at)...)
			reader.OverlaysOf(object, at)
		}
		for _, r := range confined {
			paths := slices.Concat([]string{r.Chart}, r.Render.Values.Files, r.Render.Values.SetFile)
			values := fmt.Sprint(r.Render.BaseValues, r.Render.DefaultValues)
			if strings.Contains(values, stolen) && !strings.Contains(given, stolen) ||
				slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, filepath.Join(top, "outside")) }) {
				t.Errorf("%s reaches outside: %q, %s", r.Label(), paths, values)
			}
		}
		found := confined
		// The others may name any file, and the test keeps to its own.
		if !strings.Contains(given, `"/`) && !strings.Contains(given, "..") {
			found = append(found, reader.OfHelmfile(filepath.Join(root, "helmfile.yaml"), text, objects)...)
			for _, entry := range all.All("[].helmCharts[]") {
				chart := kustomize.Chart{Kustomization: filepath.Join(root, "kustomization.yaml"), Home: "."}
				if json.Unmarshal(entry.JSON(), &chart.HelmChart) == nil {
					found = append(found, reader.OfKustomization(chart, nil))
				}
			}
		}
		for _, r := range found {
			if r.Err != nil && strings.Contains(r.Err.Error(), secret) && !strings.Contains(given, secret) {
				t.Errorf("%s quotes a value: %v", r.Label(), r.Err)
			}
		}
		if now := string(all.JSON()); now != given {
			t.Errorf("%s became %s", given, now)
		}
	})
}

func documentsOf(text []byte) (roots []*tree.Node) {
	stream, err := manifest.Split("declared", text, manifest.Limits{})
	if err != nil {
		return nil
	}
	for _, document := range stream.Documents {
		if draft, err := document.Parse(); err == nil && draft.Root != nil {
			roots = append(roots, draft.Root)
		}
	}
	return roots
}
