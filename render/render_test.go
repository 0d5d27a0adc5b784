package render_test

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/files/testfiles"
	"github.com/chartshim/chartshim/render"
)

type files = testfiles.Files

func chartYAML(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

// printing is a chart whose one object holds what a template prints.
func printing(template string) files {
	return files{"Chart.yaml": chartYAML("app", "1.0.0"), "templates/out.yaml": "kind: Out\nout: |\n  " + template}
}

func renderFor(t *testing.T, kubeVersion, chart string, options render.Options) (*render.Result, error) {
	t.Helper()
	target, err := capabilities.ForVersion(cmp.Or(kubeVersion, "1.34"))
	if err != nil {
		t.Fatal(err)
	}
	return render.Chart(t.Context(), chart, target, options)
}

// expect checks what charts made by printing printed, joined by spaces, or, for
// a want of "error: TEXT", that the error holds TEXT.
func expect(t *testing.T, want string) func(*render.Result, error) {
	return func(result *render.Result, err error) {
		t.Helper()
		if text, isError := strings.CutPrefix(want, "error: "); isError {
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("got the error %v, want one with %q", err, text)
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		var printed []string
		for _, rest := range strings.Split(string(result.Stream), "out: |\n  ")[1:] {
			line, _, _ := strings.Cut(rest, "\n")
			printed = append(printed, line)
		}
		if got := strings.Join(printed, " "); got != want {
			t.Errorf("printed %s\n   want %s", got, want)
		}
	}
}

func TestChartsSeeTheTarget(t *testing.T) {
	chart := testfiles.Write(t, printing(`{{ with .Capabilities }}{{ .KubeVersion }} {{ .KubeVersion.Minor }} `+
		`{{ .APIVersions.Has "batch/v1beta1" }} {{ .APIVersions.Has "autoscaling/v2/HorizontalPodAutoscaler" }}{{ end }}`))
	expect(t, "v1.27.3+build-eks-a5565ad 27 false true")(renderFor(t, "v1.27.3-eks-a5565ad", chart, render.Options{}))
	expect(t, "v1.22.4 22 true false")(renderFor(t, "1.22.4", chart, render.Options{}))
	keep := render.Options{KeepKubeVersion: true}
	expect(t, "v1.27.3-eks-a5565ad 27 false true")(renderFor(t, "v1.27.3-eks-a5565ad", chart, keep))

	testfiles.WriteIn(t, chart, files{"Chart.yaml": chartYAML("app", "1.0.0") + `kubeVersion: ">=1.25.0"`})
	expect(t, "v1.27.3+build-eks-a5565ad 27 false true")(renderFor(t, "v1.27.3-eks-a5565ad", chart, render.Options{}))
	expect(t, "error: requires kubeVersion: >=1.25.0")(renderFor(t, "1.24", chart, render.Options{}))
	expect(t, "error: requires kubeVersion: >=1.25.0")(renderFor(t, "v1.27.3-eks-a5565ad", chart, keep))
}

func TestIgnoreKubeVersion(t *testing.T) {
	chart := testfiles.Write(t, printing("x"), files{"Chart.yaml": chartYAML("app", "1.0.0") + `kubeVersion: "<1.30.0"`})
	eachHelm(t, func(t *testing.T, helm int) {
		expect(t, "error: use --ignore-kube-version")(renderFor(t, "1.34", chart, render.Options{HelmVersion: helm}))
		for version, want := range map[string]string{"1.34": "<1.30.0", "1.29": ""} {
			result, err := renderFor(t, version, chart, render.Options{HelmVersion: helm, IgnoreKubeVersion: true})
			expect(t, "x")(result, err)
			if result.UnmetKubeVersion != want {
				t.Errorf("on %s, passed over %q, want %q", version, result.UnmetKubeVersion, want)
			}
		}
	})
}

func TestErrorsKeepWhatTheChartSays(t *testing.T) {
	eachHelm(t, func(t *testing.T, helm int) {
		for template, want := range map[string]string{
			`{{ .Values.db.port }}`:                                "nil pointer evaluating interface {}.port",
			`{{ tpl "{{ .Values.db.port }}" . }}`:                  "at <.Values.db.port>: nil pointer evaluating interface {}.port",
			`{{ include "app.name" . }}`:                           `no template "app.name"`,
			`{{ include (print .Template.BasePath "/a.yaml") . }}`: `no template "app/templates/a.yaml"`,
			`{{ b64enc .Values }}`:                                 "wrong type for value; expected string; got",
			`{{ eq 1 "a" }}`:                                       "incompatible types for comparison",
			`{{ required "set db" .Values.db }}`:                   "set db",
			`{{ nonsense }}`:                                       `function "nonsense" not defined`,
			`{{ define "h" }}{{ .Values.db.user }}{{ end }}{{ tpl "{{ include \"h\" . }}" . }}`: "interface {}.user",
		} {
			expect(t, "error: "+want)(renderFor(t, "", testfiles.Write(t, printing(template)), render.Options{HelmVersion: helm}))
		}
	})
}

func TestRelease(t *testing.T) {
	chart := testfiles.Write(t, printing(`{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .IsInstall }} {{ .IsUpgrade }}{{ end }}`))
	expect(t, "release-name default true false")(renderFor(t, "", chart, render.Options{}))
	expect(t, "web shop false true")(renderFor(t, "", chart, render.Options{ReleaseName: "web", Namespace: "shop", IsUpgrade: true}))
	expect(t, `error: release name "a_b"`)(renderFor(t, "", chart, render.Options{ReleaseName: "a_b"}))
}

func TestValuesOverrideInOrder(t *testing.T) {
	t.Chdir(testfiles.Write(t, printing(`{{ toJson .Values }}`), files{
		"values.yaml": "gone: 0\nkept: 0\nv: {a: 0, b: 0, c: 0, d: 0, e: 0, f: 0, g: 0, h: 0}",
		"one.yaml":    "gone: null\nv: {a: 1, b: 1}",
		"text":        "from a file",
	}))
	expect(t, `{"kept":0,"v":{"a":1,"b":2,"c":3,"d":[4],"e":5,"f":"6","g":"from a file","h":"8,x=y"}}`)(renderFor(t, "", ".", render.Options{Values: render.Values{
		Files:      []string{"one.yaml", "-"},
		Stdin:      strings.NewReader("\uFEFFv: {b: 2, c: 2}\r\n"),
		YAML:       []byte("v: {c: 3, d: 3}"),
		SetJSON:    []string{"v.d=[4],v.e=4"},
		Set:        []string{"v.e=5,v.f=5"},
		SetString:  []string{"v.f=6,v.g=6"},
		SetFile:    []string{"v.g=text,v.h=text"},
		SetLiteral: []string{"v.h=8,x=y"},
	}}))
}

func TestASecondDocumentOfValuesGetsAWarning(t *testing.T) {
	result, err := renderFor(t, "", testfiles.Write(t, printing("{{ .Values.v }}")), render.Options{Values: render.Values{YAML: []byte("v: 1\n---\nv: 2")}})
	expect(t, "1")(result, err)
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "values:3") {
		t.Errorf("got the warnings %q", result.Warnings)
	}
}

func TestOrderAndSelection(t *testing.T) {
	hook := func(event string) string { return "kind: Pod\nmetadata: {annotations: {helm.sh/hook: " + event + "}}" }
	chart := testfiles.Write(t, files{
		"Chart.yaml": chartYAML("app", "1.0.0"), ".helmignore": "*.bak\nbuild/\n", "build": "-> nowhere",
		"crds/crd.yaml":       "kind: CustomResourceDefinition",
		"templates/NOTES.txt": "not: [yaml", "templates/old.bak": "not: [yaml", "templates/_part.tpl": "text",
		"templates/a.yaml": "kind: Widget", "templates/b.yaml": "kind: Deployment", "templates/c.yaml": "kind: Secret",
		"templates/d.yaml": hook("test"), "templates/e.yaml": hook("pre-install"),
	})
	for want, options := range map[string]render.Options{
		"c b a d e":     {},
		"crd c b a d e": {IncludeCRDs: true},
		"c b a e":       {SkipTests: true},
		"c b a":         {NoHooks: true},
	} {
		result, err := renderFor(t, "", chart, options)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, source := range result.Sources {
			got = append(got, strings.TrimSuffix(filepath.Base(source), ".yaml"))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestARangeTakesTheNewestSubchart(t *testing.T) {
	chart := testfiles.Write(t, files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, alias: new, version: ^1}, {name: db, alias: old, version: 1.0.0}]"})
	for _, version := range []string{"1.0.0", "1.9.0", "1.10.0"} {
		sub := printing("{{ .Chart.Name }}-{{ .Chart.Version }}")
		sub["Chart.yaml"] = chartYAML("db", version)
		testfiles.WriteIn(t, filepath.Join(chart, "charts", version), sub)
	}
	expect(t, "new-1.10.0 old-1.0.0")(renderFor(t, "", chart, render.Options{}))
}

func TestRefusals(t *testing.T) {
	for want, layer := range map[string]files{
		"library chart":                 {"Chart.yaml": chartYAML("app", "1.0.0") + "type: library"},
		"missing in charts/: db":        {"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: 1.0.0}]"},
		"a folder that holds it":        {"files/deep/loop": "-> .."},
		"app/templates/bad.yaml:2":      {"templates/bad.yaml": "\n{{ nonsense }}"},
		"schema.json:2: not valid JSON": {"values.schema.json": "{\n,}"},
		"at '/size': got string":        {"values.yaml": "size: big", "values.schema.json": `{"properties": {"size": {"type": "integer"}}}`},
		"db at '/': missing property":   {"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.schema.json": `{"required": ["x"]}`},
	} {
		expect(t, "error: "+want)(renderFor(t, "", testfiles.Write(t, printing("x"), layer), render.Options{}))
	}
	expect(t, "error: it has no Chart.yaml")(renderFor(t, "", t.TempDir(), render.Options{}))
	expect(t, "error: not found")(renderFor(t, "", "./absent", render.Options{}))
	if _, err := render.Chart(t.Context(), "testdata/web", nil, render.Options{}); err == nil {
		t.Error("rendered with no target")
	}
}

func TestErrorsHideValues(t *testing.T) { eachHelm(t, testErrorsHideValues) }

func testErrorsHideValues(t *testing.T, helm int) {
	const secret = "hunter2"
	set := func(argument string) render.Values { return render.Values{Set: []string{argument}} }
	// The secret is only part of the value, and under a key that does not suggest one.
	literal := func(value string) render.Values { return render.Values{SetLiteral: []string{"v=" + value}} }
	helper := func(body string) files {
		return files{"templates/_h.tpl": `{{ define "h" }}` + body + `{{ end }}`, "templates/out.yaml": `{{ include "h" . }}`}
	}
	for name, c := range map[string]struct {
		chart  files
		values render.Values
		says   string
	}{
		"tpl parse":     {printing(`{{ tpl .Values.v . }}`), set("v=a " + secret + " {{"), "out.yaml:3"},
		"tpl run":       {printing(`{{ tpl .Values.v . }}`), set("v=a " + secret + " {{ .no.such }}"), "nil pointer"},
		"tpl function":  {printing(`{{ tpl .Values.v . }}`), literal("x9{{" + secret + "}}z"), "function (hidden) not defined"},
		"tpl field":     {printing(`{{ tpl .Values.v . }}`), literal("x9{{.a." + secret + "}}z"), "nil pointer"},
		"tpl variable":  {printing(`{{ tpl .Values.v . }}`), literal("x9{{$" + secret + "}}z"), "undefined variable"},
		"tpl number":    {printing(`{{ tpl .Values.v . }}`), literal("x9{{1" + secret + "}}z"), "bad number syntax"},
		"tpl literal":   {printing(`{{ tpl .Values.v . }}`), literal(`{{ "a>: ` + secret + `" 1 }}`), "error calling tpl"},
		"tpl template":  {printing(`{{ tpl .Values.v . }}`), literal(`{{ include "` + secret + `" . }}`), "no template"},
		"tpl in helper": {helper(`{{ tpl .Values.v . }}`), literal("x9{{" + secret + "}}z"), "_h.tpl:1"},
		"date":          {printing(`{{ mustToDate "2006-01-02" .Values.v }}`), literal("2020-" + secret), "mustToDate: parsing time"},
		"date's rest":   {printing(`{{ mustToDate "2006" .Values.v }}`), literal("2020" + secret), "mustToDate"},
		"duration":      {helper(`{{ mustDateModify .Values.v now }}`), literal("1" + secret), "mustDateModify"},
		"regexp":        {printing(`{{ mustRegexMatch .Values.v "" }}`), literal("(" + secret), "error parsing regexp"},
		"URL":           {printing(`{{ urlParse .Values.v }}`), literal("db://me:" + secret + "/x"), "urlParse"},
		"constraint":    {printing(`{{ semverCompare .Values.v "1.0.0" }}`), literal("x " + secret), "semverCompare"},
		"address":       {printing(`{{ genSelfSignedCert "a" (list .Values.v) nil 1 }}`), literal(secret), "genSelfSignedCert"},
		"comparison":    {printing(`{{ eq .Values .Values }}`), literal(secret), "error calling eq"},
		"include":       {printing(`{{ include .Values.v . }}`), literal(secret), "no template"},
		"range lines":   {helper(`{{ range .Values.v }}{{ end }}`), literal("a\n" + secret), "can't iterate"},
		"anchor":        {files{"templates/s.yaml": "v: {{ .Values.v }}"}, literal("&" + secret + " [*" + secret + "]"), "s.yaml"},
		"JSON object":   {nil, render.Values{SetJSON: []string{`{"v": "` + secret + `==`}}, "--set-json number 1"},
		"range":         {printing(`{{ range .Values.v }}{{ end }}`), set("v=" + secret), "can't iterate"},
		"fail":          {printing(`{{ fail (print "weak: " .Values.db.password) }}`), set("db.password=" + secret), "weak: "},
		"alias":         {files{"templates/s.yaml": "v: {{ .Values.v }}"}, set("v=*" + secret), "s.yaml"},
		"map key":       {files{"templates/s.yaml": "v: { {{ .Values.v }} }"}, render.Values{SetLiteral: []string{"v={" + secret + "}"}}, "s.yaml"},
		"tag":           {files{"templates/s.yaml": "v: !!int {{ .Values.v }}"}, set("v=" + secret), "s.yaml"},
		"set":           {nil, set("v=a," + secret), `--set "v"`},
		"set-json":      {nil, render.Values{SetJSON: []string{"v=" + secret}}, `--set-json "v"`},
		"values":        {nil, render.Values{YAML: []byte("a: b\nv: *" + secret)}, "values:2"},
		"values escape": {nil, render.Values{YAML: []byte("{\n\"v\": \"" + secret + "\\/\"}")}, "line 2: found unknown escape"},
		"values key":    {nil, render.Values{YAML: []byte("v: {{" + secret + "}}")}, "values"},
		"values.yaml":   {files{"values.yaml": "v: *" + secret}, render.Values{}, "values.yaml"},
		"pattern":       {files{"values.schema.json": `{"properties": {"v": {"pattern": "^x"}}}`}, set("v=" + secret), "'/v'"},
	} {
		_, err := renderFor(t, "", testfiles.Write(t, printing("x"), c.chart), render.Options{Values: c.values, HelmVersion: helm})
		if err == nil || strings.Contains(err.Error(), secret) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q and no value", name, err, c.says)
		}
		if errors.Unwrap(err) != nil && strings.Contains(errors.Unwrap(err).Error(), secret) {
			t.Errorf("%s: the wrapped error holds the value", name)
		}
	}
}

func TestRootConfines(t *testing.T) { eachHelm(t, testRootConfines) }

func testRootConfines(t *testing.T, helm int) {
	const outside = "error: outside the repository"
	dependsOn := func(dir string) files {
		return files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: lib, version: 1.x, repository: 'file://" + dir + "'}]"}
	}
	for name, c := range map[string]struct {
		chart  files
		values render.Values
		want   string
	}{
		"values inside":      {nil, render.Values{Files: []string{"../v.yaml"}}, "inside"},
		"link inside":        {files{"values.yaml": "-> ../v.yaml"}, render.Values{}, "inside"},
		"dependency inside":  {dependsOn("../lib"), render.Values{Set: []string{"v=own"}}, "lib own"},
		"values above":       {nil, render.Values{Files: []string{"../../v.yaml"}}, outside},
		"absent above":       {nil, render.Values{Files: []string{"../../absent.yaml"}}, outside},
		"absolute values":    {nil, render.Values{Files: []string{"TOP/v.yaml"}}, outside},
		"set-file":           {nil, render.Values{SetFile: []string{"v=../../v.yaml"}}, outside},
		"values link":        {nil, render.Values{Files: []string{"../up/v.yaml"}}, outside},
		"file URL":           {nil, render.Values{Files: []string{"file://TOP/v.yaml"}}, "error: cannot come from a URL"},
		"file link":          {files{"files/x": "-> ../../../v.yaml"}, render.Values{}, outside},
		"absolute link":      {files{"values.yaml": "-> TOP/v.yaml"}, render.Values{}, outside},
		"subchart link":      {files{"charts/lib": "-> ../../../lib"}, render.Values{}, outside},
		"helmignore link":    {files{".helmignore": "-> ../../v.yaml"}, render.Values{}, outside},
		"dependency above":   {dependsOn("../../lib"), render.Values{}, outside},
		"dependency at root": {dependsOn("TOP/lib"), render.Values{}, outside},
		"dependency by link": {dependsOn("../up/lib"), render.Values{}, outside},
	} {
		t.Run(name, func(t *testing.T) {
			top := testfiles.Write(t, files{"v.yaml": "v: outside", "repo/v.yaml": "v: inside", "repo/up": "-> .."})
			for _, dir := range []string{"lib", "repo/lib"} {
				testfiles.WriteIn(t, filepath.Join(top, dir), files{"Chart.yaml": chartYAML("lib", "1.0.0"), "templates/out.yaml": printing("lib")["templates/out.yaml"]})
			}
			chart := printing("{{ .Values.v }}")
			for file, content := range c.chart {
				chart[file] = strings.ReplaceAll(content, "TOP", top)
			}
			for i, file := range c.values.Files {
				c.values.Files[i] = strings.ReplaceAll(file, "TOP", top)
			}
			testfiles.WriteIn(t, filepath.Join(top, "repo/app"), chart)
			t.Chdir(filepath.Join(top, "repo/app"))
			expect(t, c.want)(renderFor(t, "", ".", render.Options{Root: "..", HelmVersion: helm, Values: c.values, Dependencies: render.BuildDependencies}))
		})
	}
}

func TestExternalSchemaIsRefused(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, `{"required": ["size"]}`)
	}))
	defer server.Close()
	referring := func(ref string) string {
		return testfiles.Write(t, printing("x"), files{"values.schema.json": `{"$ref": "` + ref + `", "$defs": {"sized": {"required": ["size"]}}}`})
	}
	local := filepath.ToSlash(filepath.Join(testfiles.Write(t, files{"s.json": "{}"}), "s.json"))
	for _, ref := range []string{server.URL + "/s.json?token=hunter2", "file://" + local, "s.json"} {
		_, err := renderFor(t, "", referring(ref), render.Options{FetchSchemas: true})
		if err == nil || !strings.Contains(err.Error(), "external $ref") || strings.Contains(err.Error(), "hunter2") || requests.Load() != 0 {
			t.Errorf("%s: got %v after %d requests", ref, err, requests.Load())
		}
		expect(t, "x")(renderFor(t, "", referring(ref), render.Options{SkipSchemaValidation: true}))
	}
	expect(t, "error: missing property 'size'")(renderFor(t, "", referring("#/$defs/sized"), render.Options{}))
	expect(t, "x")(renderFor(t, "", referring("urn:example:any"), render.Options{}))
}
