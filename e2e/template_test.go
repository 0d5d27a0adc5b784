package e2e

import (
	"cmp"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// For more releases: E2E_RELEASES="1.22 1.25 1.29 1.34"
func TestAChartSeesOfflineWhatItSeesLive(t *testing.T) {
	t.Parallel()
	chart := harness.Files(t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: probe, version: 1.0.0}",
		"templates/probe.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: probe}, data: {
  apis: "<{{ .Capabilities.APIVersions | sortAlpha | uniq | join " " }}>"}}`,
	})
	apis := func(output string) string {
		_, after, _ := strings.Cut(output, `"<`)
		list, _, _ := strings.Cut(after, `>"`)
		return list
	}
	for _, version := range strings.Fields(cmp.Or(os.Getenv("E2E_RELEASES"), "1.25 1.29")) {
		t.Run(version, func(t *testing.T) {
			offline := apis(harness.Command(t, harness.Chartshim(t), "template", chart, "--kube-version", version).OK())
			// A server of its own, since other tests add CRDs to the shared ones.
			harness.EachHelm(t, harness.Start(t, version), func(t *testing.T, helm *harness.Helm) {
				live := apis(helm.Command("install", "probe", chart, "--dry-run=server").OK())
				if live != offline || !strings.Contains(live, "apps/v1/Deployment") {
					t.Errorf("live:\n%s\noffline:\n%s", live, offline)
				}
				t.Logf("%d APIs", len(strings.Fields(live)))
			})
		})
	}
}

// printsValues is a template whose object shows all that it was given.
const printsValues = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
  namespace: {{ .Release.Namespace }}
data:
  upgrade: {{ .Release.IsUpgrade | quote }}
  version: {{ .Chart.Version }}
  values: {{ toJson .Values | quote }}
`

func hookPod(name, events string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\n  annotations: {helm.sh/hook: '" + events + "'}\n"
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	harness.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func TestTemplatePrintsWhatHelmPrints(t *testing.T) {
	t.Parallel()
	crd := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: "
	folder := harness.Files(t, map[string]string{
		"app/Chart.yaml": `apiVersion: v2
name: app
version: 1.0.0
dependencies:
  - {name: db, version: 1.x, condition: db.enabled, import-values: [{child: port, parent: dbPort}]}
  - {name: db, version: 1.x, alias: cache, tags: [extras]}`,
		"app/values.yaml":                   "size: 1\ngone: here\nglobal: {region: north}\ndb: {enabled: true}",
		"app/values.schema.json":            `{"properties": {"size": {"type": "integer"}}}`,
		"app/crds/two.yaml":                 "# Two of them\n---\n" + crd + "a.example.com\n---\n" + crd + "b.example.com\n",
		"app/crds/z.yaml":                   crd + "z.example.com",
		"app/templates/NOTES.txt":           "Installed.",
		"app/templates/values.yaml":         printsValues,
		"app/templates/empty.yaml":          "{{ if false }}x{{ end }}",
		"app/templates/comment.yaml":        "# nothing but this",
		"app/templates/mixed.yaml":          "---\r\napiVersion: v1\r\nkind: Service\r\nmetadata: {name: a}\r\n---\n" + hookPod("setup", "pre-install") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}",
		"app/templates/tests/check.yaml":    hookPod("check", "test"),
		"app/templates/old-hook.yaml":       hookPod("old", "crd-install"),
		"app/charts/db/Chart.yaml":          "{apiVersion: v2, name: db, version: 1.2.0}",
		"app/charts/db/values.yaml":         "port: {number: 5432}",
		"app/charts/db/templates/info.yaml": printsValues,
		"prod.yaml":                         "\uFEFFsize: 3\r\ngone: null\r\non: yes\r\nbig: 12345678901\r\n",
		"kubeconfig":                        "{current-context: a, contexts: [{name: a, context: {cluster: a, namespace: team}}], clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]}",
	})
	helm := harness.NewHelm(t, 3, nil)
	repository := filepath.Join(folder, "repository")
	server := httptest.NewServer(http.FileServer(http.Dir(repository)))
	defer server.Close()
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0-rc.1"} {
		helm.Command("package", "app", "--version", version, "-d", repository).Dir(folder).OK()
	}
	helm.Command("repo", "index", repository).OK()
	helm.Command("repo", "add", "local", server.URL).OK()

	both := func(args string) (helms, ours *harness.Cmd) {
		words := strings.Fields("template " + args)
		return helm.Command(words...).Dir(folder).Stdin("size: 7"),
			helm.Program(harness.Chartshim(t), words...).With("--kube-version=1.34", "--disable=all").Dir(folder).Stdin("size: 7")
	}
	for _, args := range []string{
		"app", "web ./app -n shop --is-upgrade --include-crds", "app --no-hooks", "app --skip-tests --atomic --wait --timeout 5m --skip-crds -g",
		"app --name-template a{{1|add1}}", "app --kubeconfig kubeconfig", "app -f prod.yaml,- --set db.enabled=false,tags.extras=false",
		`app --set a[1].b=x\,y,c={1,2} --set-string d=1 --set-json e={"f":[null]} --set-file g=kubeconfig --set-literal h=,=`,
		"app --set size=big --skip-schema-validation",
		"app -s templates/values.yaml -s templates/m* -s charts/*/templates/* -s templates/tests/check.yaml", "app --include-crds -s crds/z.yaml",
		"repository/app-1.1.0.tgz", server.URL + "/app-1.0.0.tgz", "local/app", "local/app --devel", "local/app --version ~1.0",
	} {
		helms, ours := both(args)
		if want, got := helms.OK(), ours.OK(); got != want {
			t.Errorf("%s:\n%s\nHelm:\n%s", args, got, want)
		}
	}
	for _, args := range []string{"app --set size=big", "app -s templates/empty.yaml", "Web app", "web app --name-template x", "local/app --version 9"} {
		helms, ours := both(args)
		helms.Fails()
		if result := ours.Fails(); result.Code != 2 || result.Stdout != "" {
			t.Errorf("%s: exit %d with %q", args, result.Code, result.Stdout)
		}
	}
	for _, args := range []string{"web app --include-crds", "web app --release-name"} {
		helms, ours := both(args)
		want, got := t.TempDir(), t.TempDir()
		helms.With("--output-dir", want).OK()
		ours.With("--output-dir", got).OK()
		if want, got := filesIn(t, want), filesIn(t, got); !maps.Equal(got, want) || len(got) < 6 {
			t.Errorf("%s:\n%q\nHelm:\n%q", args, got, want)
		}
	}

	t.Run("each reads the other's lock", func(t *testing.T) {
		parent := harness.Files(t, map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: app, version: ^1, repository: '@local', condition: a.b}]}",
		})
		ours := func(args ...string) string {
			harness.Check(t, os.RemoveAll(filepath.Join(parent, "charts")))
			return helm.Program(harness.Chartshim(t), args...).Env("KUBE_VERSION=1.34").Dir(parent).OK()
		}
		updated := ours("template", ".", "--dependency-update", "--kube-version=1.34", "--disable=all")
		helm.Command("dependency", "build", parent).OK()
		if want := helm.Command("template", parent).OK(); updated != want {
			t.Errorf("got:\n%s\nHelm:\n%s", updated, want)
		}
		harness.Check(t, os.Remove(filepath.Join(parent, "Chart.lock")))
		helm.Command("dependency", "update", parent).OK()
		if built := ours("argocd", "generate"); !strings.Contains(built, "version: 1.1.0") {
			t.Errorf("the dependency was not built:\n%s", built)
		}
	})
}

// recipe returns the first block of code under a heading of docs/other-tools.md.
func recipe(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile(harness.Path("docs/other-tools.md"))
	harness.Check(t, err)
	_, section, found := strings.Cut(string(page), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("no heading %q", heading)
	}
	_, code, _ := strings.Cut(strings.Split(section, "```")[1], "\n")
	return code
}

// pathWithChartshim is a PATH variable that finds the binary under test.
func pathWithChartshim(t *testing.T) string {
	dir := t.TempDir()
	harness.Check(t, os.Symlink(harness.Chartshim(t), filepath.Join(dir, "chartshim")))
	return "PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH")
}

const outdatedCronJob = `apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: {{ .Release.Name }}
spec:
  schedule: "0 3 * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "example.com/job:{{ .Values.image.tag }}"}]}}}}
`

func TestTheDocumentedRecipes(t *testing.T) {
	folder := harness.Files(t, map[string]string{
		"chart/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/values.yaml":         "image: {tag: one}",
		"chart/templates/cron.yaml": outdatedCronJob,
		"helmfile.yaml":             recipe(t, "helmfile"),
		"prod.yaml":                 "image: {tag: two}",
		"prod-cluster.yaml":         harness.Command(t, harness.Chartshim(t), "capabilities", "--kube-version=1.34").OK(),
		"clusters/prod/web.yaml":    "",
	})
	repaired := func(t *testing.T, output string) {
		t.Helper()
		if !strings.Contains(output, "apiVersion: batch/v1\n") {
			t.Errorf("not repaired:\n%s", output)
		}
	}
	t.Run("Flux", func(t *testing.T) {
		// Without -e, as when it is pasted.
		script := func() *harness.Cmd {
			return harness.Command(t, "sh", "-c", recipe(t, "Flux")).Env(pathWithChartshim(t)).Dir(folder)
		}
		committed := func() string { return filesIn(t, filepath.Join(folder, "clusters"))["prod/web.yaml"] }
		script().OK()
		repaired(t, committed())

		harness.Check(t, os.Remove(filepath.Join(folder, "prod.yaml")))
		script().Fails("prod.yaml")
		repaired(t, committed())
	})
	t.Run("helmfile", func(t *testing.T) {
		harness.EachHelm(t, nil, func(t *testing.T, helm *harness.Helm) {
			helm.PostRenderer() // installs Helm 4's plugin
			helmfile := helm.Program(harness.Tool(t, "helmfile", "helmfile"), "template", "--helm-binary", helm.Binary)
			repaired(t, helmfile.Env(pathWithChartshim(t), "HELMFILE_UPGRADE_NOTICE_DISABLED=1").Dir(folder).OK())
		})
	})
}
