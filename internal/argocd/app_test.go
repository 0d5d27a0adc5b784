package argocd

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/files/testfiles"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest"
)

func TestFindRoot(t *testing.T) {
	for _, c := range []struct{ dir, source, root, values string }{
		{"/tmp/id/apps/web", "apps/web", "/tmp/id", "/tmp/id/apps/v.yaml"},
		{"/tmp/id/apps/web", "./apps//web/", "/tmp/id", "/tmp/id/apps/v.yaml"},
		{"/tmp/id", ".", "/tmp/id", "/tmp/id/apps/v.yaml"},
		{"/tmp/id", "", "/tmp/id", "/tmp/id/apps/v.yaml"},
		// Only apps/ was sent, or only the app itself.
		{"/tmp/id/web", "apps/web", "/tmp/id", "/tmp/id/v.yaml"},
		{"/tmp/id", "apps/web", "/tmp/id", "/tmp/v.yaml"},
		// A longer way to the same folder climbs no further.
		{"/tmp/id/web", "a/b/../../web", "/tmp/id", "/tmp/id/apps/v.yaml"},
		{"/tmp/id/web", "../id/web", "/tmp/id/web", "/tmp/id/web/apps/v.yaml"},
	} {
		root, unsent := findRoot(filepath.FromSlash(c.dir), c.source)
		values := filepath.Join(root, fromRoot("/apps/v.yaml", unsent))
		if filepath.ToSlash(root) != c.root || filepath.ToSlash(values) != c.values {
			t.Errorf("%+v: got the root %s and the values %s", c, root, values)
		}
	}
}

func TestThePluginAnnouncesWhatIsRead(t *testing.T) {
	data, err := os.ReadFile("../../deploy/argocd/plugin.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var plugin struct {
		Spec struct {
			Discover   *struct{}
			Parameters struct {
				Static []struct{ Name, CollectionType string }
			}
		}
	}
	if err := yaml.Unmarshal(data, &plugin); err != nil {
		t.Fatal(err)
	}
	announced, read := map[string]string{}, map[string]string{}
	for _, p := range plugin.Spec.Parameters.Static {
		announced[p.Name] = p.CollectionType
	}
	for name, declared := range (&reader{App: &App{}}).declarations() {
		read[name] = declared.collection
	}
	if !maps.Equal(announced, read) {
		t.Errorf("announced %v\nread %v", announced, read)
	}
	if plugin.Spec.Discover != nil {
		t.Error("a discover rule would take over other apps")
	}
}

func TestHelmVersionIsZeroUnlessGiven(t *testing.T) {
	for given, want := range map[string]int{"": 0, "3": 3, "4": 4} {
		app, err := New(func(string) string { return "" }, Checkout{}, []Parameter{{Name: "helm-version", String: given}})
		if err != nil || app.Chart.HelmVersion != want {
			t.Errorf("%q gives %d, want %d; %v", given, app.Chart.HelmVersion, want, err)
		}
	}
}

func TestAHelmSourceKeepsItsMeaningAsParameters(t *testing.T) {
	root := testfiles.Write(t, testfiles.Files{"web/a.yaml": "", "web/b.yaml": "", "web/deep/er/c.yaml": "", "prod.txt": ""})
	helm, err := manifest.Open("helm", []byte(`{releaseName: r, namespace: ns, kubeVersion: 1.30.0, apiVersions: [x.io/v1],
  skipCrds: true, skipTests: true, skipSchemaValidation: true, ignoreMissingValueFiles: true,
  valueFiles: ["**/*.yaml", a.yaml, absent.yaml, "absent/*"], values: "a: lost", valuesObject: {a: 1},
  parameters: [{name: s, value: "$ARGOCD_APP_NAME,$$ARGOCD_APP_NAME,$OTHER."}, {name: t, value: "1", forceString: true}],
  fileParameters: [{name: f, path: "$other/$ARGOCD_APP_NAME.txt"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return map[string]string{"ARGOCD_APP_NAME": "prod", "OTHER": "leaked"}[name] }
	dir := filepath.Join(root, "web")
	app, err := New(getenv, Checkout{Dir: dir, Root: root, Refs: map[string]string{"other": root}}, HelmParameters(helm.Root))
	if err != nil {
		t.Fatal(err)
	}
	want := render.Options{
		ReleaseName: "r", Namespace: "ns", SkipTests: true, SkipSchemaValidation: true, Root: root, Dependencies: render.BuildDependencies,
		Capabilities: render.Capabilities{KubeVersion: "1.30.0", APIVersions: []string{"x.io/v1"}},
		Values: render.Values{
			Files: []string{filepath.Join(dir, "b.yaml"), filepath.Join(dir, "deep/er/c.yaml"), filepath.Join(dir, "a.yaml")}, YAML: []byte(`{"a":1}`),
			Set: []string{`s=prod\,$ARGOCD_APP_NAME\,.`}, SetString: []string{"t=1"}, SetFile: []string{"f=" + filepath.Join(root, "prod.txt")},
		},
	}
	if !reflect.DeepEqual(app.Chart, want) {
		t.Errorf("got  %+v\nwant %+v", app.Chart, want)
	}
}

// Helm reads a parameter back as one value.
func FuzzEscapeCommas(f *testing.F) {
	f.Add("a,b=c")
	f.Add(`a\,b,`)
	f.Fuzz(func(t *testing.T, value string) {
		want := strings.ReplaceAll(value, `\,`, ",")
		// A list and any other escape are Helm's to read.
		if strings.HasPrefix(value, "{") || strings.Contains(want, `\`) || !utf8.ValidString(value) {
			return
		}
		if got, err := strvals.ParseString("key=" + escapeCommas(value)); err != nil || len(got) != 1 || got["key"] != want {
			t.Errorf("%q is read as %q, %v", value, got, err)
		}
	})
}
