package render_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/files/testfiles"
	"github.com/chartshim/chartshim/render"
)

func eachHelm(t *testing.T, test func(t *testing.T, helm int)) {
	for _, helm := range []int{3, 4} {
		t.Run(fmt.Sprint("helm", helm), func(t *testing.T) { test(t, helm) })
	}
}

func TestHelmVersionIsThreeOrFour(t *testing.T) {
	chart := testfiles.Write(t, printing(`{{ substr 0 2 .Capabilities.HelmVersion.Version }}`))
	for helm, want := range map[int]string{0: "v3", 3: "v3", 4: "v4", 2: "error: must be 3 or 4", 5: "error: must be 3 or 4"} {
		expect(t, want)(renderFor(t, "", chart, render.Options{HelmVersion: helm}))
	}
}

func TestWhereHelm4Differs(t *testing.T) {
	const documents, both = "a: 1\nb: {c: 1, d: 1}\n---\nb: {d: 2}", `{{ .Values.a }}{{ .Values.b.c }}{{ .Values.b.d }}`
	subchart := files{"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.yaml": documents}
	given := func(text string) render.Values { return render.Values{YAML: []byte(text)} }
	for name, c := range map[string]struct {
		template     string
		chart        files
		values       render.Values
		helm3, helm4 string
	}{
		"the chart's documents":  {both, files{"values.yaml": documents}, render.Values{}, "111", "112"},
		"a subchart's documents": {`{{ .Values.db.b.d }}`, subchart, render.Values{}, "1", "2"},
		"the given documents":    {both, nil, given(documents), "111", "112"},
		"a faulty later one":     {"x", nil, given("a: 1\n---\nb: 1\nc: *d"), "x", "error: values:4"},
		"text after ---":         {"x", nil, given("--- {a: 1}"), "x", "error: start the values on the next line"},
		"a JSON object":          {both, files{"values.yaml": documents}, render.Values{SetJSON: []string{` {"b": {"c": 3}}`}}, "error: --set-json", "132"},
		"functions":              {`{{ mustToYaml 1 }}`, nil, render.Values{}, "error: not defined", "1"},
		".Chart is a map":        {`{{ kindOf .Chart }}`, nil, render.Values{}, "struct", "map"},
		"a large file":           {`{{ len (.Files.Get "big") }}`, files{"big": strings.Repeat("x", 6<<20)}, render.Values{}, "error: larger than", "6291456"},
		"an unknown apiVersion":  {"x", files{"Chart.yaml": "{apiVersion: v3, name: app, version: 1.0.0}"}, render.Values{}, "x", "error: only v1 and v2"},
	} {
		t.Run(name, func(t *testing.T) {
			chart := testfiles.Write(t, printing(c.template), c.chart)
			expect(t, c.helm3)(renderFor(t, "", chart, render.Options{Values: c.values}))
			expect(t, c.helm4)(renderFor(t, "", chart, render.Options{Values: c.values, HelmVersion: 4}))
		})
	}
}

func TestHelm4ChecksTheSchemasOfSubchartsThatAreOn(t *testing.T) {
	chart := testfiles.Write(t, printing("x"), files{
		"Chart.yaml":           chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: 1.x, alias: cache, condition: useCache}]",
		"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.schema.json": `{"required": ["size"]}`,
	})
	for argument, want := range map[string]string{"useCache=true": "error: cache at '/': missing property", "useCache=false": "x", "cache.size=1": "x"} {
		expect(t, want)(renderFor(t, "", chart, render.Options{HelmVersion: 4, Values: render.Values{Set: []string{argument}}}))
	}
}

func TestHelm4ReadsFetchedDependencies(t *testing.T) {
	top := t.TempDir()
	testfiles.WriteIn(t, filepath.Join(top, "db"), files{"Chart.yaml": chartYAML("db", "1.0.0"), "values.yaml": "a: 1\n---\na: 2"})
	testfiles.WriteIn(t, filepath.Join(top, "app"), printing("{{ .Values.db.a }}"))
	testfiles.WriteIn(t, filepath.Join(top, "app"), files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: 1.x, repository: 'file://../db'}]"})
	for _, way := range []render.Dependencies{render.BuildDependencies, render.UpdateDependencies} {
		expect(t, "2")(renderFor(t, "", filepath.Join(top, "app"), render.Options{HelmVersion: 4, Dependencies: way}))
	}
}

func TestARepositoryBesideAFolderOfTheSameName(t *testing.T) {
	isolate(t)
	source := render.Source{Repository: serve(t, folder(repositoryFolder(t, "")))}
	t.Chdir(t.TempDir())
	testfiles.WriteIn(t, "db", printing("local"))
	expect(t, "local")(renderFor(t, "", "db", render.Options{Source: source}))
	expect(t, "db-1.10.0")(renderFor(t, "", "db", render.Options{Source: source, HelmVersion: 4}))
}
