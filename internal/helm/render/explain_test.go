package render

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
)

// failureOf renders a chart with one template, and returns the text of its error or fault, or "".
func failureOf(t *testing.T, files map[string]string, options Options) string {
	t.Helper()
	dir := t.TempDir()
	files["Chart.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	result, err := Chart(t.Context(), dir, target, options)
	if err == nil {
		err = result.Fault
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestTheFlagThatAFailureNamesGetsPastIt(t *testing.T) {
	const a = "templates/a.yaml"
	for name, c := range map[string]struct {
		files       map[string]string
		given, want string
	}{
		"a condition":   {map[string]string{a: "\n{{ if .Values.account.create }}{{ end }}"}, "", "a.yaml:2: the template reads account.create, but account is not set, and the chart has no default for it\nfix: pass --set account.create=false"},
		"within with":   {map[string]string{a: "{{ with .Values.a }}# {{ .b.c }}{{ end }}"}, "a: {x: 1}", "--set a.b.c=VALUE"},
		"a helper":      {map[string]string{a: `# {{ include "h" (dict "own" .Values.a) }}`, "templates/_h.tpl": `{{ define "h" }}{{ .own.b.c }}{{ end }}`}, "a: {x: 1}", "_h.tpl:1: the template reads a.b.c"},
		"a subchart":    {map[string]string{"charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n", "charts/db/" + a: "# {{ .Values.a.b }}"}, "", "--set db.a.b=VALUE"},
		"a null":        {map[string]string{a: "# {{ .Values.a.b }}", "values.yaml": "a: {b: 1}"}, "a:", "removes the chart's default"},
		"required":      {map[string]string{a: `# {{ required "needed" .Values.host }}`}, "", "--set host=VALUE"},
		"len":           {map[string]string{a: `# {{ len .Values.hosts }}`}, "", "--set-json 'hosts=[]'"},
		"a piped nil":   {map[string]string{a: `# {{ .Values.password | b64enc }}`}, "", "--set password=VALUE"},
		"a number":      {map[string]string{a: `# {{ .Values.password | b64enc }}`}, "password: 1234", "password must be a string"},
		"a scalar":      {map[string]string{a: "# {{ .Values.image.tag }}"}, "image: hunter2", "image must be a map, since the template reads image.tag"},
		"range of text": {map[string]string{a: "{{ range .Values.hosts }}{{ end }}"}, "hosts: hunter2", "hosts must be a list"},
	} {
		for _, helm := range []int{3, 4} {
			options := Options{HelmVersion: helm, Values: Values{YAML: []byte(c.given)}}
			got := failureOf(t, c.files, options)
			flag := regexp.MustCompile(`fix: .*--(set[a-z-]*) '?([^' ]+?)'?(?:, |;|$)`).FindStringSubmatch(got)
			if flag == nil || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
				t.Errorf("%s, Helm %d: want %q in:\n%s", name, helm, c.want, got)
				continue
			}
			// --set cannot put a key into a scalar, so the fix says to replace that.
			if strings.Contains(got, "in place of the value") || strings.Contains(got, "take that key out") {
				options.Values.YAML = nil
			}
			v := &options.Values
			*map[string]*[]string{"set": &v.Set, "set-json": &v.SetJSON, "set-string": &v.SetString}[flag[1]] = flag[2:]
			if got := failureOf(t, c.files, options); got != "" {
				t.Errorf("%s, Helm %d: with %s: %s", name, helm, flag[0], got)
			}
		}
	}
}

func TestAFaultOfATemplateIsExplained(t *testing.T) {
	const head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: web\n"
	for name, c := range map[string]struct{ template, given, want string }{
		"indent":        {head + "stringData:\n  {{ toYaml .Values.data | indent 2 }}", "data: {a: hunter2, hunter2: b}", "a.yaml:6: its output is not valid YAML"},
		"no quotes":     {head + "stringData:\n  password: {{ .Values.password }}", "password: 'hunter2: b'", "  >   6:   password: (hidden)\nfix: the value is printed without quotes"},
		"a comment":     {"# about\n{{- if true -}}\n" + head + "{{ end }}", "", "a.yaml:1: a {{- or -}} removes the line break after a # comment, so the comment swallows apiVersion"},
		"a scalar":      {head + "  annotations: {{ .Values.notes }}", "notes: hunter2", "write annotations: {KEY: VALUE}"},
		"a changed dot": {"{{ range .Values.hosts }}{{ .Release.Name }}{{ end }}", "hosts: [hunter2]", "write $.Release.Name"},
		"no helper":     {`{{ include "common.name" . }}`, "", `defines the template "common.name"`},
		"tpl":           {`{{ tpl .Values.text . }}`, "text: '{{ hunter2 }}'", "the chart renders text as a template"},
	} {
		for _, helm := range []int{3, 4} {
			got := failureOf(t, map[string]string{"templates/a.yaml": c.template}, Options{HelmVersion: helm, Values: Values{YAML: []byte(c.given)}})
			if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
				t.Errorf("%s, Helm %d: want %q in:\n%s", name, helm, c.want, got)
			}
		}
	}
}

func TestAValueOfAnotherShapeIsTheLastSuspect(t *testing.T) {
	const loop = "{{ range list .Values.image }}# {{ .tag }}{{ end }}"
	for _, c := range []struct{ template, given, want string }{
		{loop, "{image: hunter2, hosts: null}", "image is a scalar in your values, but a map in the chart's"},
		{loop, "image:", "image is null in your values"},
		{"a:\n- b\n{{ toYaml .Values.hosts }}\n- c", "hosts: hunter2", "hosts is a scalar in your values, but a list"},
	} {
		got := failureOf(t, map[string]string{"templates/a.yaml": c.template, "values.yaml": "{image: {tag: a}, hosts: []}"}, Options{Values: Values{YAML: []byte(c.given)}})
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("want %q in:\n%s", c.want, got)
		}
	}
}

func TestAChartsOwnRefusalStandsAlone(t *testing.T) {
	if got := failureOf(t, map[string]string{"templates/a.yaml": `{{ fail "pick a mode" }}`}, Options{}); !strings.HasSuffix(got, "pick a mode") {
		t.Error(got)
	}
}
