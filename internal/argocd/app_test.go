package argocd

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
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
		values := valuesPath("/apps/v.yaml", root, unsent)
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
	for name, declared := range new(App).declarations() {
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
	for parameters, want := range map[string]int{"": 0, `[{"name":"helm-version","string":"3"}]`: 3, `[{"name":"helm-version","string":"4"}]`: 4} {
		var app App
		if err := app.readParameters(parameters); err != nil || app.HelmVersion != want {
			t.Errorf("%s gives %d, want %d; %v", parameters, app.HelmVersion, want, err)
		}
	}
}

func TestSchemaValidationCanBeSkipped(t *testing.T) {
	var app App
	if err := app.readParameters(`[{"name":"skip-schema-validation","string":"true"}]`); err != nil || !app.Chart.SkipSchemaValidation {
		t.Errorf("got %t and %v", app.Chart.SkipSchemaValidation, err)
	}
}
