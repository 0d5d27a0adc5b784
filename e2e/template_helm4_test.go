package e2e

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestTemplatePrintsWhatHelm4Prints(t *testing.T) {
	t.Parallel()
	object := func(apiVersion, kind string) string {
		return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: a}\n"
	}
	folder := harness.Files(t, map[string]string{
		"app/Chart.yaml": `apiVersion: v2
name: app
version: 1.0.0
annotations: {}
dependencies:
  - {name: db, version: 1.x, condition: db.enabled, import-values: [{child: port, parent: dbPort}]}
  - {name: db, version: 1.x, alias: cache, tags: [extras]}`,
		"app/values.yaml":           "size: 1\ngone: here\nunset: null\nglobal: {region: north}\n---\nsize: 2\ndb: {enabled: true, user: null}",
		"app/values.schema.json":    `{"properties": {"size": {"type": "integer"}}}`,
		"app/crds/a.yaml":           object("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
		"app/templates/values.yaml": printsValues,
		"app/templates/facts.yaml": object("v1", "Secret") + "stringData:\n  chart: {{ toJson .Chart | quote }}\n" +
			"  helm: {{ substr 0 2 .Capabilities.HelmVersion.Version }}\n  kube: {{ .Capabilities.KubeVersion }}\n  kept: |+\n    {{ mustToYaml 1 }}\n\n\n",
		"app/templates/webhook.yaml":        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
		"app/templates/custom.yaml":         "---\n" + object("example.com/v1", "Gadget") + "\n---\n" + object("example.com/v1", "Gizmo") + "\n",
		"app/templates/comment.yaml":        "# nothing but this",
		"app/templates/setup.yaml":          hookPod("setup", "pre-install"),
		"app/templates/tests/check.yaml":    hookPod("check", "test"),
		"app/charts/db/Chart.yaml":          "{apiVersion: v2, name: db, version: 1.2.0}",
		"app/charts/db/values.yaml":         "port: {number: 1}\nuser: root\nunset: null\n---\nport: {number: 5432}",
		"app/charts/db/crds/b.yaml":         strings.ReplaceAll(object("apiextensions.k8s.io/v1", "CustomResourceDefinition"), ": a", ": b"),
		"app/charts/db/templates/info.yaml": printsValues,
		"prod.yaml":                         "\uFEFFsize: 3\r\ngone: null\r\n---\r\nsize: 4\r\ncache: {port: null}\r\n",
	})
	helm := harness.NewHelm(t, 4, nil)
	helm.Command("package", "app").Dir(folder).OK()
	for _, args := range []string{
		"app", "app-1.0.0.tgz", "web app -n shop --is-upgrade --include-crds", "app --no-hooks", "app --skip-tests", "app -f prod.yaml",
		"app -s templates/custom.yaml -s templates/facts.yaml", "app -s templates/tests/check.yaml -s templates/setup.yaml",
		"app --include-crds --set db.enabled=false,tags.extras=false", `app --set-json {"db":{"port":{"name":"sql"}}} --set-json e=[null]`,
	} {
		words := strings.Fields("template --kube-version=1.34.0 " + args)
		want := helm.Command(words...).Dir(folder).OK()
		if got := helm.Program(harness.Chartshim(t), words...).With("--helm-version=4", "--disable=all").Dir(folder).OK(); got != want {
			t.Errorf("%s:\n%s\nHelm:\n%s", args, got, want)
		}
	}
}
