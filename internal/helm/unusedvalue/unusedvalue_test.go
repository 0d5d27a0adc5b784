package unusedvalue

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/engine"
)

type files = map[string]string

func decode(t testing.TB, text string) (values map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

func find(t testing.TB, template string, others files, values Values) []engine.Finding {
	t.Helper()
	all := files{"Chart.yaml": header("app"), "templates/a.yaml": template}
	maps.Copy(all, others)
	var buffered []*loader.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(all)) {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: []byte(all[name])})
	}
	loaded, err := loader.LoadFiles(buffered)
	if err != nil {
		t.Fatal(err)
	}
	return Find(loaded, values)
}

func header(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

func names(findings []engine.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Name)
	}
	return strings.Join(all, " ")
}

func TestWhatCountsAsRead(t *testing.T) {
	sub := func(dependency, template string) files {
		return files{
			"Chart.yaml":           header("app") + "dependencies: [{name: db, version: 1.0.0, " + dependency + "}]",
			"charts/db/Chart.yaml": header("db"), "charts/db/templates/a.yaml": template,
		}
	}
	for name, c := range map[string]struct {
		template     string
		others       files
		values, want string
	}{
		"a field":           {`{{ .Values.a.b }}`, nil, `{a: {b: 1, c: 1}, d: {e: 1}}`, "a.c d"},
		"every branch":      {`{{ if false }}{{ .Values.a }}{{ else }}{{ .Values.b }}{{ end }}`, nil, `{a: 1, b: 1, c: 1}`, "c"},
		"toYaml":            {`{{ toYaml .Values.a }}`, nil, `{a: {b: {c: 1}}, d: 1}`, "d"},
		"with":              {`{{ with .Values.a }}{{ .b }}{{ $.Values.c }}{{ end }}`, nil, `{a: {b: 1, c: 1}, b: 1, c: 1}`, "a.c b"},
		"range":             {`{{ range .Values.a }}{{ .name }}{{ end }}`, nil, `{a: [{name: x, label: z}]}`, "a[0].label"},
		"a variable":        {`{{ $v := .Values.a }}{{ if .Values.c }}{{ $v = .Values.b }}{{ end }}{{ $v.x }}`, nil, `{a: {x: 1}, b: {x: 1, z: 1}}`, "b.z"},
		"a map's emptiness": {`{{ if .Values.a }}on{{ end }}`, nil, `{a: {any: 1}, b: 1}`, "b"},
		"index and dig":     {`{{ index .Values "a-b" "c" }}{{ dig "e" "f" 0 .Values.d }}`, nil, `{a-b: {c: 1, x: 1}, d: {e: {f: 1, x: 1}}}`, "a-b.x d.e.x"},
		"a computed key":    {`{{ (index .Values.a .Values.which).b }}`, nil, `{a: {one: {b: 1, x: 1}, two: {b: 1}}, which: one}`, "a.one.x"},
		"a dotted path":     {`{{ $v := .Values }}{{ range splitList "." "a.b" }}{{ $v = index $v . }}{{ end }}{{ $v }}`, nil, `{a: {b: 1, x: 1}}`, "a.x"},
		"merge":             {`{{ $m := merge (dict) .Values.a .Values.b }}{{ $m.c }}`, nil, `{a: {c: 1}, b: {c: 1, x: 1}}`, "b.x"},
		"include": {`{{ include "h" (dict "own" .Values.a "top" $) }}`,
			files{"templates/_h.tpl": `{{ define "h" }}{{ .own.b }}{{ .top.Values.c }}{{ end }}{{ define "idle" }}{{ .Values.d }}{{ end }}`}, `{a: {b: 1, x: 1}, c: 1, d: 1}`, "a.x d"},
		"recursion":            {`{{ define "r" }}{{ .name }}{{ with .next }}{{ include "r" . }}{{ end }}{{ end }}{{ include "r" .Values.a }}`, nil, `{a: {next: {name: x}}, b: 1}`, "b"},
		"tpl of a value":       {`{{ tpl .Values.a . }}`, nil, `{a: "{{ .Values.b }}", b: 1, c: 1}`, "c"},
		"tpl of a default":     {`{{ tpl (toYaml .Values.a) . }}`, files{"values.yaml": `a: ["{{ .Values.b }}"]`}, `{b: 1, c: 1}`, "c"},
		"tpl of a file":        {`{{ tpl (.Files.Get "f.conf") . }}`, files{"f.conf": `{{ .Values.b }}`}, `{b: 1, c: 1}`, "c"},
		"a subchart":           {``, sub("alias: store, condition: store.up, tags: [data]", `{{ .Values.a }}`), `{store: {up: false, a: 1, x: 1}, db: {a: 1}, tags: {data: true, x: true}}`, "db store.x tags.x"},
		"a global":             {``, sub("", `{{ .Values.global.a }}`), `{global: {a: 1, x: 1}}`, "global.x"},
		"an absent subchart":   {``, files{"Chart.yaml": header("app") + "dependencies: [{name: db}]"}, `{db: {a: 1}, global: {a: 1}, x: 1}`, "x"},
		"an anchor":            {`{{ .Values.b }}`, nil, `{shared: {a: &a 1, x: 2}, b: *a}`, "shared.x"},
		"the schema's demand":  {``, files{"values.schema.json": `{"properties": {"a": {"required": ["b"]}}}`}, `{a: {b: 1, x: 1}}`, "a.x"},
		"a copy of a default":  {``, files{"values.yaml": `{a: 1, b: 1}`}, `{a: 1, b: 2, c: {}}`, "b"},
		"all values hashed":    {`{{ toJson .Values | sha256sum }}`, nil, `{x: 1}`, ""},
		"any template":         {`{{ include .Values.a . }}`, nil, `{a: b, x: 1}`, ""},
		"a broken template":    {`{{ if }}`, nil, `{x: 1}`, ""},
		"a call that can't be": {`{{ printf "%s" include "h" . }}{{ dict "a" 1 . }}`, nil, `{x: 1}`, "x"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := names(find(t, c.template, c.others, Values{Given: decode(t, c.values), Written: Documents([]byte(c.values))})); got != c.want {
				t.Errorf("unused: %q, want %q", got, c.want)
			}
		})
	}
}

func TestAReusedValueMayHaveHeldAnAnchor(t *testing.T) {
	values := Values{Given: decode(t, `{typo: 7}`), Effective: decode(t, `{shared: {size: 7}, size: 7, typo: 7, old: 8}`)}
	if got := names(find(t, `{{ .Values.size }}`, nil, values)); got != "old typo" {
		t.Errorf("unused: %q", got)
	}
}

func TestTheAdviceNamesAFixAndNoValue(t *testing.T) {
	for values, want := range map[string]string{
		`{replicaCont: hunter2}`:          "no template reads replicaCont, so setting it has no effect; did you mean replicaCount?",
		`{tag: hunter2}`:                  "did you mean image.tag?",
		`{image: {replicaCount: 1}}`:      "did you mean replicaCount?",
		`{tolerations: [{key: hunter2}]}`: "use `patches`",
	} {
		found := find(t, `{{ .Values.replicaCount }}{{ .Values.image.tag }}`, files{"values.yaml": "image: {}"}, Values{Given: decode(t, values)})
		if len(found) != 1 || !strings.Contains(found[0].Message, want) || strings.Contains(found[0].Message, "hunter2") {
			t.Errorf("%s: %+v, want %q", values, found, want)
		}
	}
}

// Each lookup can find all that was set before it.
func TestTheWorkIsBounded(t *testing.T) {
	template := `{{ $m := dict }}` + strings.Repeat(`{{ $_ := set $m .Values.a (dict) }}{{ index $m .Values.a }}`, 3000)
	if got := names(find(t, template, nil, Values{Given: decode(t, `{a: [b], x: 1}`)})); got != "" {
		t.Errorf("advice from an analysis that did not end: %q", got)
	}
}

// A value that the first action prints is read, whatever follows it.
func FuzzTemplate(f *testing.F) {
	f.Add(`{{ range $k, $v := .Values.b }}{{ $v = dict $k $v }}{{ break }}{{ else }}{{ tpl . $ }}{{ end }}`)
	f.Add(`{{ dig }}{{ index }}{{ set }}{{ printf }}{{ splitList "" "ab" | first }}{{ pluck }}{{ template "x" }}`)
	f.Fuzz(func(t *testing.T, template string) {
		got := names(find(t, `{{ .Values.a }}`+template, nil, Values{Given: decode(t, `{a: 1, b: [{c: "{{ .d }}"}]}`)}))
		if slices.Contains(strings.Fields(got), "a") {
			t.Errorf("unused: %q", got)
		}
	})
}
