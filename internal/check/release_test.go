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

func fluxKustomization(spec string) string {
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\nspec: {" + spec + "}\n"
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

func TestWhatIsNotCheckedIsAFindingAndNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("something was fetched") }))
	defer server.Close()
	const encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: v}\nstringData: {A: ENC}\nsops: {mac: a}\n"
	using := helmRelease(gitChart, "values: {a: '${A}'}")
	for reason, repository := range map[string]files{
		"a.yaml:1 Application/web: its chart is remote; --fetch": {"a.yaml": application + "source: {repoURL: '" + server.URL + "', chart: web}"},

		"is not in this repository": {"a.yaml": application + "source: {path: ..}"},
		"its path . is not":         {"a.yaml": application + "source: {repoURL: 'https://example.com/theirs', path: .}", ".git/config": "url = git@example.com:me/mine.git"},
		"path . is not in":          {"a.yaml": fluxKustomization("sourceRef: {kind: OCIRepository, name: theirs}, path: ./")},
		"cannot read absent.yaml":   {"a.yaml": application + "source: {path: charts/web, helm: {valueFiles: [absent.yaml]}}"},
		"cannot read v.yaml": {
			"a.yaml":      application + "sources: [{ref: v, repoURL: 'https://example.com/theirs'}, {path: charts/web, helm: {valueFiles: [$v/v.yaml], ignoreMissingValueFiles: true}}]",
			".git/config": "url = git@example.com:me/mine.git",
		},
		"v.yaml are encrypted":     {"a.yaml": application + "source: {path: charts/web, helm: {valueFiles: [/v.yaml]}}", "v.yaml": "sops: {mac: a}"},
		"other than chartshim":     {"a.yaml": application + "source: {path: charts/web, plugin: {name: mine}}"},
		"Jsonnet":                  {"a.yaml": application + "source: {path: app}", "app/a.jsonnet": "{}"},
		"generators are not run":   {"a.yaml": strings.Replace(application, "Application", "ApplicationSet", 1)},
		"it is a template":         {"helmfile.yaml": "releases:\n{{ range . }}\n"},
		"references to secrets":    {"helmfile.yaml": "releases: [{name: a, chart: charts/web, values: [{a: 'ref+vault://a'}]}]"},
		"arguments for Helm":       {"helmfile.yaml": "helmDefaults: {args: ['--set a=b']}\nreleases: [{name: a, chart: charts/web}]"},
		"its postRenderer":         {"helmfile.yaml": "helmDefaults: {postRenderer: mine}\nreleases: [{name: a, chart: charts/web}]"},
		"ConfigMap/v is not among": {"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: ConfigMap, name: v}]")},
		"Secret/v are encrypted":   {"a.yaml": helmRelease(gitChart, "valuesFrom: [{kind: Secret, name: v}]"), "v.yaml": encrypted},
		"preserveValues":           {"a.yaml": helmRelease(gitChart, "upgrade: {preserveValues: true}")},
		"A is unknown, since Secret/v is encrypted": {
			"k.yaml": fluxKustomization("path: app, postBuild: {substituteFrom: [{kind: Secret, name: v}]}"), "app/a.yaml": using, "v.yaml": encrypted,
		},
		"A is unknown, since ConfigMap/v is not among": {"k.yaml": fluxKustomization("path: app, postBuild: {substituteFrom: [{kind: ConfigMap, name: v}]}"), "app/a.yaml": using},

		"Chart/other: the chart lacks dependencies": {"other/Chart.yaml": chartYAML + "dependencies: [{name: db, version: 1.0.0, repository: '" + server.URL + "'}]"},

		"Kustomization/.: it has a remote resource": {"kustomization.yaml": "resources: ['" + server.URL + "/a/b']"},

		"remote file or component": {"kustomization.yaml": "patches: [{path: '" + server.URL + "/a.yaml'}]"},
		"needs a remote":           {"kustomization.yaml": "components: ['" + server.URL + "/a/b']"},
		"kustomize plugin":         {"kustomization.yaml": "generators: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: a}}']"},
	} {
		t.Run(reason, func(t *testing.T) {
			withChart(repository)["charts/web/templates/job.yaml"] = ""
			repository.create(t)
			o := examine(t, Options{})
			if len(o.found) != 1 || len(o.Findings) != 1 {
				t.Fatal(o.found, o.Findings)
			}
			f := o.Findings[0]
			if told := fmt.Sprintf("%s:%d %s/%s: %s", f.File, f.Line, f.Kind, f.Name, f.Message); f.Rule != "not-checked" || f.Outcome != "unfixed" || !strings.Contains(told, reason) {
				t.Error(f.Rule, f.Outcome, told)
			}
		})
	}
}

func TestAnOverlayThatDoesNotBuildIsAnError(t *testing.T) {
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n"
	for overlay, found := range map[string]string{
		"resources:\n- ../base\n- absent.yaml":         "prod/kustomization.yaml:3: it names absent.yaml, which does not exist",
		takesBase + "resource: [a.yaml]":               `prod/kustomization.yaml:2: a kustomization has no field "resource"`,
		"resources: [":                                 "prod/kustomization.yaml:1: not valid YAML: did not find expected node content; is a bracket left open, or the stream truncated?",
		"resources: [../base, ../base/a.yaml]":         "prod/kustomization.yaml: Kustomization/prod: it does not build: two of its objects have the same kind and name; `kustomize build` names them",
		takesBase + "patches: [{path: ../patch.yaml}]": "prod/kustomization.yaml: Kustomization/prod: it does not build: a patch names an object that is not there; `kustomize build` names it",
	} {
		files{
			"base/a.yaml": account, "base/kustomization.yaml": "resources: [a.yaml]", "patch.yaml": strings.Replace(account, "name: a", "name: b", 1),
			"prod/kustomization.yaml": overlay, "k.yaml": fluxKustomization("path: prod"),
		}.create(t)
		want(t, examine(t, Options{}).found, found)
	}
}

func TestAnOverlayThatAwaitsItsBasesRepairIsNotChecked(t *testing.T) {
	files{
		"base/a.yaml": baseIngress, "base/kustomization.yaml": "resources: [a.yaml]",
		"prod/kustomization.yaml": patching("kind: Ingress", "op: replace, path: /spec/defaultBackend/service/name, value: prod"),
	}.create(t)
	want(t, places(t, Options{}, "prod"), "prod/kustomization.yaml:0 unfixed")
	examine(t, Options{Fix: true})
	want(t, places(t, Options{}, "."))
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
	want(t, examine(t, Options{}).found, ": a.yaml: web")
	for _, fetch := range []bool{true, true, false} {
		want(t, examine(t, Options{Fetch: fetch}).found, "web: a.yaml: default.web.a")
	}
	if downloads.Load() != 1 {
		t.Errorf("%d downloads", downloads.Load())
	}

	// Both deployers can name a values file inside the chart.
	source := "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: r}\nspec: {url: '" + server.URL + "'}\n---\n"
	files{
		"a.yaml": application + "source: {repoURL: '" + server.URL + "', chart: app, targetRevision: 1.0.0, helm: {valueFiles: [prod.yaml]}}",
		"b.yaml": source + helmRelease("chart: {spec: {chart: app, version: 1.0.0, valuesFiles: [prod.yaml], sourceRef: {kind: HelmRepository, name: r}}}"),
	}.create(t)
	want(t, examine(t, Options{}).found, "web: a.yaml: shop.web.file", "web: b.yaml: default.web.file")

	files{"Chart.yaml": chartYAML + "dependencies: [{name: app, version: 1.0.0, repository: '" + server.URL + "'}]", "values.yaml": "app: {job: sub}"}.create(t)
	want(t, examine(t, Options{Fetch: true}).found, ": Chart.yaml: default.release-name.sub")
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
	want(t, examine(t, Options{}).found, "a.yaml:1: HelmRelease/web: chartshim's patches no longer fit the chart; --fix --flux-patches writes them anew")
	examine(t, patch)
	want(t, examine(t, Options{}).found, "web: charts/web/templates/pod.yaml: web")

	repository[ingress], repository["charts/web/templates/psp.yaml"] = "", ""
	repository.create(t)
	if examine(t, patch); releaseFile(t) != helmRelease(gitChart, users) {
		t.Errorf("patches that nothing needs were kept:\n%s", releaseFile(t))
	}
}

func TestFluxPatchesMergeDuplicatesOnlyIfEachUpgradeIsServerSide(t *testing.T) {
	for setting, left := range map[string]int{"upgrade: {serverSideApply: enabled}": 0, "upgrade: {serverSideApply: auto}": 1, "install: {serverSideApply: true}": 1} {
		repository := files{"a.yaml": helmRelease(gitChart, setting), "charts/web/Chart.yaml": chartYAML, "charts/web/templates/pod.yaml": basePod}
		repository.create(t)
		examine(t, Options{Fix: true, FluxPatches: true})
		if o := examine(t, Options{}); len(o.found) != left || len(repository.changed()) != 1-left {
			t.Errorf("%s: %q", setting, o.found)
		}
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
		"depend on a postBuild variable": {
			"app/a.yaml": helmRelease(gitChart, `values: {service: "web-${STAGE}"}`), "k.yaml": fluxKustomization("path: app, postBuild: {substitute: {STAGE: prod}}"),
		},
		"values in Secret/absent": {
			"app/a.yaml": helmRelease(gitChart, `values: {service: "web${STAGE}"}`),
			"k.yaml":     fluxKustomization("path: app, postBuild: {substitute: {A: a}, substituteFrom: [{kind: Secret, name: absent, optional: true}]}"),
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
