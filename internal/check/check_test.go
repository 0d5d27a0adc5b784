package check

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/report"
)

const (
	old       = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata:\n  name: nightly\n"
	chartYAML = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
)

type files map[string]string

// create makes a new folder with the files the working one. A text that starts
// with "-> " makes a symbolic link.
func (f files) create(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range f {
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = cmp.Or(err, os.Symlink(target, name))
		} else {
			err = cmp.Or(err, os.WriteFile(name, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// changed lists the files that are no longer as they were made.
func (f files) changed() []string {
	var names []string
	for name, text := range f {
		if now, _ := os.ReadFile(name); string(now) != text && !strings.HasPrefix(text, "-> ") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// places runs a check, and lists where it has findings and errors.
func places(t *testing.T, options Options, paths ...string) []string {
	t.Helper()
	options.Target, _ = capabilities.ForVersion("1.34")
	var r report.Report
	options.Warn = func(string) {}
	if _, err := Run(t.Context(), paths, options, &r); err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, f := range r.Findings {
		found = append(found, fmt.Sprintf("%s:%d %s", filepath.ToSlash(f.File), f.Line, f.Outcome))
	}
	for _, e := range r.Errors {
		found = append(found, filepath.ToSlash(e.File)+" error")
	}
	return found
}

func want(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWhatIsNoManifestIsPassedOver(t *testing.T) {
	repository := files{
		"deploy/job.YML":      old,
		"deploy/job.json":     `{"apiVersion": "batch/v1beta1", "kind": "CronJob", "metadata": {"name": "a"}}`,
		"deploy/job.txt":      old,
		".cache/job.yaml":     old,
		"node_modules/a.yaml": old,
		"values.yaml":         "kind: DaemonSet\nimage: a\nimage: b\n",
		"playbook.yaml":       "- hosts: all\n",
		"stack.yaml":          "Name: !Ref Bucket\nItems: !Join [a, b]\n? [a]\n: b\n",
		"empty.yaml":          "",
		"tsconfig.json":       "{ // strict\n \"a\": [1,], }",
		"list.json":           "[1, 2]",
		"openapi.yaml":        "openapi: 3.0.0\nproperties:\n  apiVersion: {type: string}\n",
	}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "."), "deploy/job.YML:1 fixed", "deploy/job.json:1 fixed")
	want(t, repository.changed(), "deploy/job.YML", "deploy/job.json")
	want(t, places(t, Options{}, ".cache", "deploy/job.txt"), ".cache/job.yaml:1 fixed", "deploy/job.txt:1 fixed")
}

func TestWhatMayBeABrokenManifestIsReported(t *testing.T) {
	repository := files{
		"a.yaml": "a: [\n",
		"b.yaml": "kind: Pod\nmetadata: {name: a}\n",
		"c.yaml": old + "---\njust: data\n",
		"d.json": `{"apiVersion": "v1", "kind": `,
		"e.yaml": old + "  labels: {{ .Values.labels }}\n",
		"f.yaml": "-> nowhere.yaml",
		"g.yaml": old,
		"i.yaml": "a: &a [*a]\n",
		"h.yaml": "plain words\n",
	}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "."), "g.yaml:1 fixed", "f.yaml error", "a.yaml error", "b.yaml error", "c.yaml error", "d.json error", "e.yaml error", "i.yaml error")
	want(t, repository.changed(), "g.yaml")
	want(t, places(t, Options{}, "h.yaml"), "h.yaml error")
}

func TestEachFileIsCheckedOnce(t *testing.T) {
	files{"a/link.yaml": "-> ../b/job.yaml", "b/job.yaml": old, "b/loop": "-> ..", "b/old/job.yaml": old, "b/x.tpl.yaml": "{{"}.create(t)
	var patches []string
	options := Options{Exclude: []string{"b/old/", "*.tpl.yaml"}, Diff: func(patch []byte) error {
		patches = append(patches, strings.Fields(string(patch))[1])
		return nil
	}}
	want(t, places(t, options, ".", "b", "b/job.yaml", "b/old/job.yaml"), "a/link.yaml:1 fixed")
	want(t, patches, "a/b/job.yaml")
}

func TestPatchesAreNeverEdited(t *testing.T) {
	repository := files{
		"kustomization.yaml": `resources: [job.yaml]
configMapGenerator:
- {name: seeds, files: [key=seed.yaml]}
patches:
- path: patches/old.yaml
- path: patches/partial.yaml
  target: {kind: Deployment, group: apps}
- target:
    kind: Ingress
    group: extensions
  patch: "[]"
- patch: |
    apiVersion: batch/v1beta1
    kind: CronJob
`,
		"job.yaml":             old,
		"free.yaml":            old,
		"seed.yaml":            old,
		"patches/old.yaml":     old,
		"patches/partial.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec: {template: {metadata: {labels: {a: b}}}}\n",
		"stray.yaml":           old + "spec:\n  $patch: replace\n",
	}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "patches/partial.yaml", "seed.yaml"))
	want(t, places(t, Options{Fix: true}, "."),
		"free.yaml:1 fixed", "job.yaml:1 unfixed", "kustomization.yaml:10 unfixed", "kustomization.yaml:12 unfixed", "patches/old.yaml:1 unfixed", "stray.yaml:1 unfixed",
		"kustomization.yaml error")
	want(t, repository.changed(), "free.yaml") // job.yaml is under an overlay that does not build
}

func TestChartsAreRenderedAndNeverEdited(t *testing.T) {
	repository := files{
		"app/Chart.yaml":                   chartYAML + "dependencies: [{name: db, version: 1.0.0}, {name: db, version: 1.0.0, alias: cache}]\n",
		"app/values.yaml":                  "extra: false\n",
		"app/templates/job.yaml":           "{{- /* two\nlines */ -}}\n" + old,
		"app/templates/extra.yaml":         "{{- if .Values.extra }}\n" + strings.Replace(old, "nightly", "extra", 1) + "{{- end }}\n",
		"app/charts/db/Chart.yaml":         strings.Replace(chartYAML, "app", "db", 1),
		"app/charts/db/templates/job.yaml": strings.Replace(old, "nightly", "{{ .Chart.Name }}", 1),
		"broken/Chart.yaml":                chartYAML,
		"broken/templates/a.yaml":          `{{ required "set a" .Values.a }}`,
		"library/Chart.yaml":               chartYAML + "type: library\n",
		"link.yaml":                        "-> app/templates/job.yaml",
	}
	repository.create(t)
	inApp := []string{"app/Chart.yaml:0 fixed", "app/charts/db/templates/job.yaml:1 fixed", "app/templates/job.yaml:3 fixed"}
	want(t, places(t, Options{Fix: true}, "."), append(slices.Clone(inApp), "broken error")...)
	for _, part := range []string{"app/templates", "app/values.yaml", "app/charts/db/templates/job.yaml", "link.yaml"} {
		want(t, places(t, Options{Fix: true}, part), inApp...)
	}
	want(t, repository.changed())

	var options Options
	options.Render.Values.Set = []string{"extra=true"}
	if got := places(t, options, "app"); !slices.Contains(got, "app/templates/extra.yaml:2 fixed") {
		t.Errorf("with values, got %q", got)
	}
}

func TestTemplateLineIsRightOrAbsent(t *testing.T) {
	for _, test := range []struct {
		name, template, rendered string
		line, want               int
	}{
		{"literal", "{{ if .a }}\nkind: A\nx: 1", "kind: A\nx: 1", 2, 3},
		{"computed value", "kind: A\nxy: {{ .b }}\nx: {{ .a }}", "kind: A\nx: 1", 2, 3},
		{"document by kind", "x: 1\nkind: B\n---\nx: 1\nkind: A", "x: 1\nkind: A", 1, 4},
		{"second of two", "kind: A\n- n: a\n  v: {{ .a }}\n- n: a", "kind: A\n- n: a\n  v: 1\n- n: a", 4, 4},
		{"the branch taken", "kind: A\n{{ if .a }}\nx: 1\n{{ else }}\nx: 2\n{{ end }}", "kind: A\nx: 2", 2, 5},
		{"either branch", "kind: A\n{{ if .a }}\nx: 1\n{{ else }}\nx: 1\n{{ end }}", "kind: A\nx: 1", 2, 0},
		{"literal or computed", "kind: A\n{{ if .a }}\nx: 1\n{{ else }}\nx: {{ .b }}\n{{ end }}", "kind: A\nx: 1", 2, 0},
		{"from values too", "kind: A\n- n: a\n{{ toYaml .env }}", "kind: A\n- n: a\n- n: a", 3, 0},
		{"in a loop", "kind: A\n{{ range .a }}\n- n: {{ . }}\n{{ end }}", "kind: A\n- n: a\n- n: b", 3, 3},
		{"loop or values", "kind: A\n{{ range .a }}\n- n: {{ . }}\n{{ end }}\n{{ toYaml .b }}", "kind: A\n- n: a", 2, 0},
		{"included", `{{ include "a" . }}`, "kind: A\nx: 1", 2, 0},
	} {
		if got := newTemplate("", test.template).lineOf(documents(test.rendered), test.line, "A"); got != test.want {
			t.Errorf("%s: line %d, want %d", test.name, got, test.want)
		}
	}
}

func TestAPatchIsKnownWhereverItsKustomizationIs(t *testing.T) {
	repository := files{
		"prod/kustomization.yaml": "patches: [{path: ../common/far.yaml}]\ngenerators: [seeds.yaml]\ntransformers:\n- one.yaml\n" +
			"- |\n  {apiVersion: builtin, kind: PatchStrategicMergeTransformer, paths: [inline.yaml]}\n",
		"prod/one.yaml":    "kind: Other\n---\napiVersion: builtin\nkind: PatchTransformer\npath: patch.yaml\ntarget: {kind: Ingress, group: extensions}\n",
		"prod/seeds.yaml":  "apiVersion: builtin\nkind: ConfigMapGenerator\nfiles: [seed.yaml]\n",
		"prod/seed.yaml":   old,
		"prod/patch.yaml":  old,
		"prod/inline.yaml": old,
		"common/far.yaml":  old,
		"stray.json":       `{"apiVersion": "batch/v1beta1", "kind": "CronJob", "spec": {"$patch": "replace"}}`,
	}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "."),
		"common/far.yaml:1 unfixed", "prod/inline.yaml:1 unfixed", "prod/one.yaml:6 unfixed", "prod/patch.yaml:1 unfixed", "stray.json:1 unfixed",
		"prod/kustomization.yaml error")
	want(t, repository.changed())

	repository[".git"] = ""
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "common/far.yaml"), "common/far.yaml:1 unfixed")
}

func TestWhatAnEditWouldBreakIsOnlyReported(t *testing.T) {
	repository := files{
		"plain.yaml": "# @param a\n#@author b\n" + old + "  labels: {sops: mac}\n",
		"sops.yaml":  old + "sops:\n  mac: ENC[AES256_GCM,data:a]\n",
		"sound.yaml": "apiVersion: v1\nkind: Secret\nsops: {mac: a}\n",
		"ytt.yaml":   old + "  namespace: #@ data.values.namespace\n",
	}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "."), "plain.yaml:3 fixed", "sops.yaml:1 unfixed", "ytt.yaml:1 unfixed")
	want(t, repository.changed(), "plain.yaml")
}

// pre-commit names every JSON file that changed.
func TestNamedJSONWithCommentsIsPassedOver(t *testing.T) {
	files{"tsconfig.json": "{\n  // strict: on\n  \"a\": [1,], /* b */\n}", "cut.json": `{"kind": "Pod", "url": "http://a`}.create(t)
	want(t, places(t, Options{}, "tsconfig.json", "cut.json"), "cut.json error")
}

func TestExclude(t *testing.T) {
	files{"a/b/c/job.yaml": old, "app/Chart.yaml": chartYAML, "app/templates/tests/job.yaml": old}.create(t)
	here, _ := os.Getwd()
	for pattern, excluded := range map[string]bool{
		"b": true, "b/c/": true, "./a": true, "a/**/*.yaml": true, "**/a/**": true, "a/b/c/**/job.yaml": true, "/a/b": true, filepath.Join(here, "a"): true,
		"/b": false, "a/c": false, "a/*.yaml": false, "b/**/a": false, filepath.Base(here): false,
	} {
		for _, path := range []string{"a", "a/b/c/job.yaml", filepath.Join(here, "a")} {
			if got := places(t, Options{Exclude: []string{pattern}}, path); (len(got) == 0) != excluded {
				t.Errorf("%s without %s: got %q", path, pattern, got)
			}
		}
	}
	want(t, places(t, Options{Exclude: []string{"tests"}}, "app"))
}
