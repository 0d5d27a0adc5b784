package check

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/lookup"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/report"
)

// shownBy checks a repository whose chart names an outdated object by a template's text, and returns the names.
func shownBy(t *testing.T, text string, repository files) (shown []string) {
	t.Helper()
	repository["charts/web/Chart.yaml"], repository["charts/web/values.yaml"] = chartYAML, "a: default\nb: default\n"
	repository["charts/web/templates/job.yaml"] = strings.Replace(old, "nightly", "'"+text+"'", 1)
	repository[".known.yaml"] = configMap("known", "a: found")
	repository.create(t)
	options := Options{Warn: func(warning string) { t.Error(warning) }}
	options.Target, _ = capabilities.ForVersion("v1.34.3-eks-a5565ad")
	options.Render.Lookup, _ = lookup.InFiles(nil, []string{".known.yaml"}, manifest.Limits{})
	var r report.Report
	if _, err := Run(t.Context(), []string{"."}, options, &r); err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r.Errors)
	}
	for _, f := range r.Findings {
		if shown = append(shown, f.Name); filepath.ToSlash(f.File) != "charts/web/templates/job.yaml" {
			t.Errorf("a finding in %s: %s", f.File, f.Message)
		}
	}
	slices.Sort(shown)
	return shown
}

func configMap(name, data string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}\n"
}

func helmSource(helm string) string {
	return application + "source: {path: charts/web, helm: {" + helm + "}}"
}

func TestAChartSeesWhatItsDeployerShowsIt(t *testing.T) {
	const text = `helm{{ substr 1 2 .Capabilities.HelmVersion.Version }} {{ .Capabilities.KubeVersion.Version }}` +
		`{{ range list "policy/v1/PodDisruptionBudget" "policy/v1beta1" "x.io/v1" }}{{ if $.Capabilities.APIVersions.Has . }} {{ . }}{{ end }}{{ end }}` +
		`{{ if lookup "v1" "ConfigMap" "" "known" }} lookup{{ end }}`
	const inflating = "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: web, kubeVersion: 1.30.1, apiVersions: [x.io/v1]}]"
	for shown, repository := range map[string]files{
		"helm3 v1.34.3+build-eks-a5565ad policy/v1/PodDisruptionBudget lookup": {},
		"helm4 v1.34.3-eks-a5565ad policy/v1/PodDisruptionBudget lookup":       {"a.yaml": helmRelease(gitChart)},
		"helm3 v1.34.3-eks-a5565ad policy/v1/PodDisruptionBudget lookup":       {"a.yaml": strings.Replace(helmRelease(gitChart), "/v2", "/v2beta2", 1)},
		"helm4 v1.34.3 policy/v1/PodDisruptionBudget policy/v1beta1":           {"a.yaml": helmSource("")},
		"helm4 v1.30.1 policy/v1beta1 x.io/v1":                                 {"a.yaml": helmSource("kubeVersion: v1.30.1-gke.1, apiVersions: [x.io/v1]")},
		"helm3 v1.30.1 policy/v1beta1 x.io/v1":                                 {"app/kustomization.yaml": inflating},
		"helm4 v1.31.0 policy/v1/PodDisruptionBudget policy/v1beta1": {
			"app/kustomization.yaml": inflating, "a.yaml": application + "source: {path: app, kustomize: {kubeVersion: 1.31.0}}",
		},
		"helm3 v1.30.1 policy/v1/PodDisruptionBudget x.io/v1 lookup": {
			"helmfile.yaml": "kubeVersion: 1.30.1\nreleases: [{name: a, chart: charts/web, apiVersions: [x.io/v1]}]",
		},
	} {
		t.Run(shown, func(t *testing.T) { want(t, shownBy(t, text, repository), shown) })
	}
}

func TestAChartGetsTheValuesThatItsDeployerGives(t *testing.T) {
	const generator = "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {name: g}\nspec:\n" +
		"  sources: [{alias: r, kind: GitRepository, name: own}]\n  artifacts:\n  - name: made\n    copy: "
	from := func(references string) string { return helmRelease(gitChart, "valuesFrom: ["+references+"]") }
	held := configMap("v", `one: "1234567", list: "{x,y}", values.yaml: "a: later"`)
	using := helmRelease(gitChart, `values: {a: "${A}", b: "${B:=unset}"}`)
	fromVars := "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	for name, c := range map[string]struct {
		repository files
		shown      string
	}{
		"a later source":  {files{"a.yaml": from("{kind: ConfigMap, name: v, valuesKey: one, targetPath: a}, {kind: ConfigMap, name: v}") + held}, "later default"},
		"a later path":    {files{"a.yaml": from("{kind: ConfigMap, name: v}, {kind: ConfigMap, name: v, valuesKey: one, targetPath: a}") + held}, "1234567 default"},
		"literal":         {files{"a.yaml": from("{kind: ConfigMap, name: v, valuesKey: list, targetPath: a, literal: true}, {kind: ConfigMap, name: v, valuesKey: list, targetPath: b}") + held}, "{x,y} [x y]"},
		"an optional key": {files{"a.yaml": from("{kind: ConfigMap, name: v, valuesKey: absent, optional: true}") + held}, "default default"},
		"a path and inline values": {files{"a.yaml": helmRelease(gitChart, "values: {a: inline, b: {c: inline}}",
			"valuesFrom: [{kind: ConfigMap, name: v, valuesKey: one, targetPath: b.c}]") + held}, "inline map[c:1234567]"},
		"valuesFiles replace": {files{"a.yaml": helmRelease("chart: {spec: {chart: charts/web, valuesFiles: [v.yaml], sourceRef: {kind: GitRepository}}}"), "v.yaml": "a: file"}, "file "},

		"postBuild":   {files{"k.yaml": fluxKustomization("path: app, postBuild: {substitute: {A: set}}"), "app/a.yaml": using}, "set unset"},
		"no variable": {files{"k.yaml": fluxKustomization("path: app, postBuild: {}"), "app/a.yaml": using}, "${A} ${B:=unset}"},
		"exempt": {files{
			"k.yaml":     fluxKustomization("path: app, postBuild: {substitute: {A: set}}"),
			"app/a.yaml": strings.Replace(using, "{name: web}", "{name: web, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}", 1),
		}, "${A} ${B:=unset}"},
		"each cluster's variables": {files{
			"clusters/eu/k.yaml": fluxKustomization("path: app, " + fromVars), "clusters/eu/vars.yaml": configMap("vars", "A: eu"),
			"clusters/us/k.yaml": fluxKustomization("path: app, " + fromVars), "clusters/us/vars.yaml": configMap("vars", "A: us, B: b"),
			"app/a.yaml": using, "app/kustomization.yaml": "resources: [a.yaml]",
		}, "eu unset, us b"},
		"postBuild from a parent's patch": {files{
			"cluster/k.yaml": fluxKustomization("path: cluster, patches: [{target: {kind: Kustomization, name: child}, patch: '{kind: Kustomization, metadata: {name: x}, spec: {" + fromVars + "}}'}]"),
			"cluster/c.yaml": strings.Replace(fluxKustomization("path: app"), "apps", "child", 1) + configMap("vars", "A: parent"), "app/a.yaml": using,
		}, "parent unset"},
		"a Kustomization's patch": {files{
			"k.yaml":     fluxKustomization("path: app, patches: [{target: {kind: HelmRelease}, patch: '- {op: add, path: /spec/values, value: {a: patched}}'}]"),
			"app/a.yaml": helmRelease(gitChart),
		}, "patched default"},

		"an overlay in an artifact": {files{
			"g.yaml":           generator + "[{from: '@r/apps/base/**', to: '@artifact/base/', exclude: [junk.yaml]}, {from: '@r/envs/prod/', to: '@artifact/'}]",
			"k.yaml":           fluxKustomization("path: ./prod, sourceRef: {kind: ExternalArtifact, name: made}"),
			"apps/base/a.yaml": helmRelease(gitChart), "apps/base/kustomization.yaml": "resources: [a.yaml]",
			"envs/prod/kustomization.yaml": patching("kind: HelmRelease", "op: add, path: /spec/values, value: {a: artifact}"),
		}, "artifact default"},
		"a chart in an artifact": {files{
			"g.yaml": generator + "[{from: '@r/charts/web/**', to: '@artifact/', exclude: ['junk.*']}, {from: '@r/v.yaml', to: '@artifact/values.yaml', strategy: Merge}]",
			"a.yaml": helmRelease("chartRef: {kind: ExternalArtifact, name: made}"), "v.yaml": "a: merged", "charts/web/templates/junk.yaml": "{{ fail }}",
		}, "merged default"},

		"a glob and a variable": {files{
			"a.yaml": helmSource("valueFiles: ['/envs/*.yaml', '/by/$ARGOCD_APP_NAME.yaml']"), "envs/1.yaml": "a: first", "envs/2.yaml": "a: second", "by/web.yaml": "b: named",
		}, "second named"},
		"parameters": {files{"a.yaml": helmSource("parameters: [{name: a, value: $ARGOCD_APP_NAMESPACE$OTHER}], fileParameters: [{name: b, path: /b.txt}]"), "b.txt": "text"}, "shop text"},
		"overrides": {files{
			"a.yaml":                         helmSource("valuesObject: {a: own, b: own}"),
			"charts/web/.argocd-source.yaml": "helm: {valuesObject: {a: all, b: all}}", "charts/web/.argocd-source-web.yaml": "helm: {valuesObject: {b: one}}",
		}, "all one"},
		"a dry source": {files{"a.yaml": application + "sourceHydrator: {drySource: {path: charts/web, helm: {values: 'a: dry'}}, syncSource: {path: out}}"}, "dry default"},
		"an app of apps": {files{
			"a.yaml": application + "source: {path: apps, helm: {values: 'a: outer'}}", "apps/Chart.yaml": chartYAML,
			"apps/templates/a.yaml": strings.Replace(helmSource("values: 'a: {{ .Values.a }}'"), "web", "inner", 1) + "\n---\n" + application + "source: {path: apps, helm: {values: 'a: outer'}}",
		}, "outer default"},
	} {
		t.Run(name, func(t *testing.T) {
			want(t, shownBy(t, "{{ .Values.a }} {{ .Values.b }}", c.repository), strings.Split(c.shown, ", ")...)
		})
	}
}

func TestWhatADeployerLeavesOutIsNotChecked(t *testing.T) {
	for name, c := range map[string]struct {
		file, text string
		found      int
	}{
		"argo":           {"a.yaml", helmSource(""), 2},
		"argo skips":     {"a.yaml", helmSource("skipTests: true, skipCrds: true"), 0},
		"flux upgrades":  {"a.yaml", helmRelease(gitChart, "install: {disableHooks: true, crds: Skip}", "upgrade: {crds: CreateReplace}"), 2},
		"flux skips":     {"a.yaml", helmRelease(gitChart, "install: {disableHooks: true, crds: Skip}", "upgrade: {disableHooks: true}"), 0},
		"kustomize":      {"kustomization.yaml", "helmCharts: [{name: web, includeCRDs: true, skipHooks: true}]", 1},
		"helmfile skips": {"helmfile.yaml", "helmDefaults: {skipCRDs: true}\nreleases: [{name: a, chart: charts/web}]", 1},
	} {
		files{
			c.file: c.text, "charts/web/Chart.yaml": chartYAML, "charts/web/crds/a.yaml": baseIngress,
			"charts/web/templates/test.yaml": old + "  annotations: {helm.sh/hook: test}\n",
		}.create(t)
		if o := examine(t, Options{}); len(o.found) != c.found || len(o.Errors) > 0 {
			t.Errorf("%s: %q", name, o.found)
		}
	}
}
