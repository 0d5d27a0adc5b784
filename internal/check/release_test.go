package check

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/report"
)

const (
	gitChart    = "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: own}}}"
	application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n  destination: {namespace: shop}\n  "
)

func helmRelease(spec ...string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n  " + strings.Join(spec, "\n  ") + "\n"
}

// withChart adds a chart that does not render with its defaults, and names its CronJob by what it was given.
func withChart(repository files) files {
	repository["charts/web/Chart.yaml"] = chartYAML
	repository["charts/web/prod.yaml"] = "job: file\n"
	repository["charts/web/templates/job.yaml"] = strings.Replace(old, "nightly", `{{ .Release.Namespace }}.{{ .Release.Name }}.{{ required "set job" .Values.job }}`, 1)
	return repository
}

type outcome struct {
	report.Report
	found             []string
	warnings, summary string
}

func examine(t *testing.T, options Options) outcome {
	t.Helper()
	var o outcome
	options.Target, _ = capabilities.ForVersion("1.34")
	options.Warn = func(warning string) { o.warnings += warning + "\n" }
	tally, err := Run(t.Context(), []string{"."}, options, &o.Report)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range o.Findings {
		if f.Overlay != "" {
			f.Release += " in " + f.Overlay
		}
		o.found = append(o.found, fmt.Sprintf("%s: %s: %s", f.Release, filepath.ToSlash(f.File), f.Name))
	}
	for _, e := range o.Errors {
		o.found = append(o.found, strings.TrimSpace(e.Text()))
	}
	o.summary = tally.Summary(&o.Report, options.Fix)
	return o
}

func TestEachReleaseIsRenderedAsItIsDeployed(t *testing.T) {
	const template = ": charts/web/templates/job.yaml: "
	for name, c := range map[string]struct {
		repository files
		found      []string
	}{
		"flux": {files{"a.yaml": helmRelease(gitChart, "targetNamespace: shop", "values: {job: inline}")}, []string{"shop-web" + template + "shop.shop-web.inline"}},
		"flux secret": {files{
			"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: ConfigMap, name: none, optional: true}, {kind: Secret, name: s, valuesKey: k, targetPath: job}]"),
			"s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {k: YWJj}\n",
		}, []string{"web" + template + "default.web.abc"}},
		"flux post-renderer": {files{"a.yaml": helmRelease(gitChart, "values: {job: a}",
			"postRenderers: [{kustomize: {patches: [{target: {kind: CronJob}, patch: '- {op: replace, path: /apiVersion, value: batch/v1}'}]}}]")}, nil},
		"flux overlays": {files{
			"base/a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: ConfigMap, name: v}]"), "base/kustomization.yaml": "resources: [a.yaml]",
			"eu/kustomization.yaml": "resources: [../base]\nnamespace: eu\nconfigMapGenerator: [{name: v, literals: ['values.yaml=job: e'], options: {disableNameSuffixHash: true}}]",
			"us/kustomization.yaml": patching("kind: HelmRelease", "op: add, path: /spec/values, value: {job: u}") + "\nconfigMapGenerator: [{name: v, literals: ['values.yaml=job: e'], options: {disableNameSuffixHash: true}}]",
		}, []string{"web in eu/kustomization.yaml" + template + "eu.web.e", "web in us/kustomization.yaml" + template + "default.web.u"}},
		"argo": {files{"a.yaml": application + "source: {path: charts/web, helm: {valueFiles: [prod.yaml]}}"}, []string{"web" + template + "shop.web.file"}},
		"argo sources": {files{
			"a.yaml": application + "sources: [{ref: v}, {path: charts/web, helm: {releaseName: r, valueFiles: [$v/v.yaml]}}, {path: charts/web, helm: {values: 'job: a', parameters: [{name: job, value: set}]}}]",
			"v.yaml": "job: ref",
		}, []string{"r" + template + "shop.r.ref", "web" + template + "shop.web.set"}},
		"helmfile": {
			files{"helmfile.yaml": "releases:\n- {name: a, namespace: shop, chart: ./charts/web, values: [{job: a}, charts/web/prod.yaml]}\n- {name: b, chart: ./charts/web, installed: false}"},
			[]string{"a" + template + "shop.a.file"},
		},
		"helmCharts": {files{"kustomization.yaml": "namePrefix: x-\nhelmCharts: [{name: web, releaseName: k, valuesInline: {job: inline}}]"}, []string{"k" + template + "default.k.inline"}},
	} {
		t.Run(name, func(t *testing.T) {
			withChart(c.repository).create(t)
			o := examine(t, Options{})
			want(t, o.found, c.found...)
			if o.warnings != "" || !strings.Contains(o.summary, " release") {
				t.Errorf("%s%s", o.warnings, o.summary)
			}
		})
	}
}

func TestAFaultThatAnOverlayMakesIsFound(t *testing.T) {
	files{
		"base/pod.yaml": strings.Replace(basePod, "{name: A, value: b}, ", "", 1), "base/job.yaml": old, "base/kustomization.yaml": "resources: [pod.yaml, job.yaml]",
		"prod/kustomization.yaml": patching("kind: Pod", "op: add, path: /spec/containers/0/env/-, value: {name: A, value: b}") + "\nnamePrefix: prod-",
	}.create(t)
	want(t, examine(t, Options{}).found, ": base/job.yaml: nightly", ": prod/kustomization.yaml: prod-web")
}

func TestWhatIsNotCheckedIsNamedAndNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("something was fetched") }))
	defer server.Close()
	for reason, repository := range map[string]files{
		"Application/web was not checked: its chart is remote; --fetch": {"a.yaml": application + "source: {repoURL: '" + server.URL + "', chart: web}"},
		"is not in this repository":                                     {"a.yaml": application + "source: {path: ..}"},
		"generators are not run":                                        {"a.yaml": strings.Replace(application, "Application", "ApplicationSet", 1)},
		"it is a template":                                              {"helmfile.yaml": "releases:\n{{ range . }}\n"},
		"ConfigMap/v is not among":                                      {"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: ConfigMap, name: v}]")},
		"Secret/v are encrypted": {
			"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: Secret, name: v}]"), "v.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: v}\nsops: {mac: a}\n",
		},
		"a resource was not checked": {"kustomization.yaml": "resources: ['" + server.URL + "/a/b']"},
		"remote file or component":   {"kustomization.yaml": "patches: [{path: '" + server.URL + "/a.yaml'}]"},
		"needs a remote":             {"kustomization.yaml": "components: ['" + server.URL + "/a/b']"},
		"kustomize plugin":           {"kustomization.yaml": "generators: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: a}}']"},
	} {
		t.Run(reason, func(t *testing.T) {
			withChart(repository)["charts/web/templates/job.yaml"] = ""
			repository.create(t)
			o := examine(t, Options{})
			want(t, o.found)
			if !strings.Contains(o.warnings, reason) || !strings.Contains(o.summary, ", 1 not checked") {
				t.Errorf("%s%s", o.warnings, o.summary)
			}
		})
	}
}

func TestARemoteChartIsFetchedOnce(t *testing.T) {
	withChart(files{}).create(t)
	served := t.TempDir()
	chart, err := loader.Load("charts/web")
	if err == nil {
		_, err = chartutil.Save(chart, served)
	}
	if err != nil {
		t.Fatal(err)
	}
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			fmt.Fprint(w, "apiVersion: v1\nentries:\n  app:\n  - name: app\n    version: 1.0.0\n    urls: [app-1.0.0.tgz]\n")
			return
		}
		downloads.Add(1)
		http.FileServer(http.Dir(served)).ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, served)
	}
	files{
		"a.yaml": helmRelease("chart: {spec: {chart: app, version: 1.0.0, sourceRef: {kind: HelmRepository, name: r}}}", "values: {job: a}"),
		"r.yaml": "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: r}\nspec: {url: '" + server.URL + "'}",
	}.create(t)
	want(t, examine(t, Options{}).found)
	for _, fetch := range []bool{true, true, false} {
		want(t, examine(t, Options{Fetch: fetch}).found, "web: a.yaml: default.web.a")
	}
	if downloads.Load() != 1 {
		t.Errorf("%d downloads", downloads.Load())
	}
}

func releaseFile(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("a.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFluxPatches(t *testing.T) {
	const (
		ingress = "charts/web/templates/ingress.yaml"
		users   = "postRenderers:\n  - kustomize: {images: [{name: a, newTag: b}]} # mine"
	)
	patch := Options{Fix: true, FluxPatches: true}
	repository := files{
		"a.yaml": helmRelease(gitChart, users), "charts/web/Chart.yaml": chartYAML, ingress: baseIngress, "charts/web/templates/pod.yaml": basePod,
		"charts/web/templates/psp.yaml": "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: web}\n---\n" +
			"apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: ClusterRole\nmetadata: {name: web, namespace: a}\n",
	}
	repository.create(t)
	for _, f := range examine(t, patch).Findings {
		if f.Written == (f.Kind == "Pod") || f.Repaired() != f.Written {
			t.Errorf("only the duplicate is to be left: %v", f)
		}
	}
	written := releaseFile(t)
	if !strings.HasPrefix(written, repository["a.yaml"]) {
		t.Errorf("the user's text changed:\n%s", written)
	}
	want(t, examine(t, Options{}).found, "web: charts/web/templates/pod.yaml: web")
	if examine(t, patch); releaseFile(t) != written {
		t.Error("a second run changed the file")
	}

	repository["a.yaml"], repository[ingress] = written, baseIngress+"  rules: [{http: {paths: [{backend: {serviceName: b, servicePort: 1}}]}}]\n"
	repository.create(t)
	want(t, examine(t, Options{}).found, "a.yaml: HelmRelease/web: chartshim's patches no longer fit the chart; --fix --flux-patches writes them anew")
	examine(t, patch)
	want(t, examine(t, Options{}).found, "web: charts/web/templates/pod.yaml: web")

	repository[ingress], repository["charts/web/templates/psp.yaml"] = "", ""
	repository.create(t)
	if examine(t, patch); releaseFile(t) != helmRelease(gitChart, users) {
		t.Errorf("patches that nothing needs were kept:\n%s", releaseFile(t))
	}
}

func TestAFluxPatchStaysBeforeTheUsersLaterOne(t *testing.T) {
	repository := files{"a.yaml": helmRelease(gitChart), "charts/web/Chart.yaml": chartYAML, "charts/web/templates/a.yaml": baseIngress}
	repository.create(t)
	examine(t, Options{Fix: true, FluxPatches: true})
	indent := regexp.MustCompile(`(?m)^( *)- kustomize:`).FindStringSubmatch(releaseFile(t))[1]
	repository["a.yaml"] = releaseFile(t) + indent + "- kustomize: {images: [{name: a, newTag: b}]}\n"
	repository.create(t)
	examine(t, Options{Fix: true, FluxPatches: true})
	want(t, repository.changed())
}

func TestFluxPatchesThatWouldHarmAreNotWritten(t *testing.T) {
	overlay := func(name string) string {
		return patching("kind: HelmRelease", "op: add, path: /spec/values, value: {service: "+name+"}")
	}
	for reason, repository := range map[string]files{
		"would hold a value of a Secret": {
			"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: Secret, name: s}]"),
			"s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {values.yaml: 'service: hidden'}\n",
		},
		"hold a value of a Secret": {
			"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: Secret, name: s}]"),
			"s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {values.yaml: 'service: 918273'}\n",
		},
		"a value of a Secret": {
			"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: service}]"),
			"s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: \"hidden\\n\"}\n",
		},
		"postBuild variable":   {"a.yaml": helmRelease(gitChart, `values: {service: "web-${STAGE}"}`)},
		"optional values":      {"a.yaml": helmRelease(gitChart, "values: {service: web}", "valuesFrom: [{kind: Secret, name: s, optional: true}]")},
		"SOPS would no longer": {"a.yaml": helmRelease(gitChart, "values: {service: web}") + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: z}\nsops: {mac: x}\n"},
		"overlays need different ones": {
			"base/a.yaml": helmRelease(gitChart), "base/kustomization.yaml": "resources: [a.yaml]", "eu/kustomization.yaml": overlay("eu"), "us/kustomization.yaml": overlay("us"),
		},
	} {
		t.Run(reason, func(t *testing.T) {
			repository["charts/web/Chart.yaml"] = chartYAML
			repository["charts/web/templates/a.yaml"] = strings.Replace(baseIngress, "serviceName: web", "serviceName: {{ .Values.service | toString | trim | quote }}", 1)
			repository.create(t)
			if o := examine(t, Options{Fix: true, FluxPatches: true}); !strings.Contains(o.warnings, reason) {
				t.Error(o.warnings, o.found)
			}
			want(t, repository.changed())
		})
	}
}

func TestFluxPatchesReachHooksOnlyWhereFluxHandsThemOver(t *testing.T) {
	for _, c := range []struct {
		helm     int
		strategy string
		changed  []string
	}{{3, "", nil}, {4, "", []string{"a.yaml"}}, {4, "nohooks", nil}} {
		repository := files{
			"a.yaml": helmRelease(gitChart, "postRenderStrategy: "+c.strategy), "charts/web/Chart.yaml": chartYAML,
			"charts/web/templates/job.yaml": old + "  annotations: {helm.sh/hook: pre-install}\n",
		}
		repository.create(t)
		options := Options{Fix: true, FluxPatches: true}
		options.Render.HelmVersion = c.helm
		if found := examine(t, options).Findings; len(found) != 1 || found[0].Written != (c.changed != nil) {
			t.Errorf("%+v: %v", c, found)
		}
		want(t, repository.changed(), c.changed...)
	}
}

func TestAFluxPatchFailsOnceTheChartSetsWhatItAdds(t *testing.T) {
	const (
		template = "charts/web/templates/a.yaml"
		workload = "apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: w, image: old}]}}\n"
	)
	repository := files{"a.yaml": helmRelease(gitChart), "charts/web/Chart.yaml": chartYAML, template: workload}
	repository.create(t)
	examine(t, Options{Fix: true, FluxPatches: true})
	repository["a.yaml"] = releaseFile(t)
	for changed, failures := range map[string]int{
		strings.Replace(workload, "old", "new", 1):       0,
		strings.Replace(workload, "a: b", "a: c", 1):     1,
		workload + "  selector: {matchLabels: {a: b}}\n": 1,
	} {
		repository[template] = changed
		repository.create(t)
		if o := examine(t, Options{}); len(o.Errors) != failures || len(o.Findings) > 0 {
			t.Errorf("%s: %q", changed, o.found)
		}
	}
}
