package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// widgetAPI is a kind in a group of one test's own.
type widgetAPI struct{ group string }

// crd serves v1, whose spec has these properties.
func (w widgetAPI) crd(properties string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}
`, w.group, properties)
}

func (w widgetAPI) object(version, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s/%s\nkind: Widget\nmetadata: {name: web}\nspec: {%s}\n", w.group, version, spec)
}

func (w widgetAPI) install(t *testing.T, cluster *harness.Cluster, properties string) {
	t.Helper()
	cluster.Kubectl(t, "apply", "-f-").Stdin(w.crd(properties)).OK()
	harness.Eventually(t, "the CRD to be published", func() bool {
		return strings.Contains(cluster.Kubectl(t, "get", "--raw=/openapi/v3/apis/"+w.group+"/v1").Run().Stdout, ".v1.Widget") &&
			strings.Contains(cluster.Command(t, harness.Chartshim(t), "capabilities", "--from-cluster").OK(), w.group+"/v1/Widget")
	})
}

func TestABodyThatDoesNotFitIsLeft(t *testing.T) {
	cluster, api := harness.Shared(t, "1.34"), widgetAPI{"misfit.example.com"}
	api.install(t, cluster, "replicas: {type: integer}")
	given := api.object("v1beta1", "size: 1")
	got := cluster.Command(t, harness.Chartshim(t), "--from-cluster").Stdin(given).Succeeds()
	if got.Stdout != given || !strings.Contains(got.Stderr, "custom-version: unfixed") || !strings.Contains(got.Stderr, "spec.size") {
		t.Errorf("got\n%s%s", got.Stdout, got.Stderr)
	}
}

func TestOnlyACompleteListShowsThatAKindHasNoCRD(t *testing.T) {
	cluster, chartshim := harness.Shared(t, "1.34"), harness.Chartshim(t)
	given := widgetAPI{"absent.example.com"}.object("v1", "size: 1")
	files := harness.Files(t, map[string]string{
		"live.yaml": cluster.Command(t, chartshim, "capabilities", "--from-cluster").OK(),
		"bare.yaml": harness.Command(t, chartshim, "capabilities", "--kube-version=1.34").OK(),
	})
	for _, target := range []string{"--from-cluster", "--capabilities=live.yaml"} {
		cluster.Command(t, chartshim, target, "--fail-on=unfixed").Dir(files).Stdin(given).Fails("unserved-kind: unfixed")
	}
	for _, target := range []string{"--kube-version=1.34", "--capabilities=bare.yaml"} {
		got := harness.Command(t, chartshim, target, "--fail-on=fixed").Dir(files).Stdin(given).Succeeds()
		if !strings.Contains(got.Stderr, "1 custom resource was not checked") {
			t.Errorf("%s says %q", target, got.Stderr)
		}
	}
}

func TestSchemasServeRecordedAndWithoutTheRightToReadCRDs(t *testing.T) {
	t.Parallel()
	cluster, chartshim, api := harness.Start(t, "1.34"), harness.Chartshim(t), widgetAPI{"recorded.example.com"}
	api.install(t, cluster, "name: {type: string}")
	cluster.Kubectl(t, "create", "serviceaccount", "nobody").OK()
	token := strings.TrimSpace(cluster.Kubectl(t, "create", "token", "nobody").OK())
	admin := cluster.Kubectl(t, "config", "view", "--raw").OK()
	nobody := filepath.Join(harness.Files(t, map[string]string{"config": strings.ReplaceAll(admin, cluster.Token, token)}), "config")
	cluster.Kubectl(t, "--kubeconfig", nobody, "get", "crd").Fails("forbidden")

	for name, kubeconfig := range map[string]string{"admin": cluster.Kubeconfig, "nobody": nobody} {
		live := []string{"--from-cluster", "--kubeconfig", kubeconfig}
		files := harness.Files(t, map[string]string{"prod.yaml": harness.Command(t, chartshim, "capabilities", "--schemas").With(live...).OK()})
		for _, target := range [][]string{live, {"--capabilities=prod.yaml"}} {
			repaired := harness.Command(t, chartshim, target...).Dir(files).Stdin(api.object("v1beta1", "name: 7")).OK()
			if got := cluster.Kubectl(t, "apply", "--server-side", "-f-", "-o=jsonpath={.spec}").Stdin(repaired).OK(); got != `{"name":"7"}` {
				t.Errorf("as %s, with %s, the server has %s", name, target[0], got)
			}
			harness.Command(t, chartshim, target...).With("--fail-on=unfixed").Dir(files).Stdin(api.object("v1", "size: 1")).Fails("does not declare spec.size")
		}
	}
}

func TestEachCommandSeesTheCRDsBesideItsInput(t *testing.T) {
	api := widgetAPI{"beside.example.com"}
	crd, object := api.crd("name: {type: string}"), api.object("v1", "name: 7")
	files := harness.Files(t, map[string]string{
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "chart/crds/widget.yaml": crd, "chart/templates/widget.yaml": object,
		"plain/a-widget.yaml": object, "plain/crd.yaml": crd,
	})
	run := func(args ...string) *harness.Cmd {
		return harness.Command(t, harness.Chartshim(t), args...).With("--kube-version=1.34").Dir(files)
	}
	for _, command := range []*harness.Cmd{
		run("template", "chart"), run("template", "chart", "--show-only=templates/widget.yaml"), run("check", "chart"), run("check", "plain"),
		run("--crds=chart/crds").Stdin(object),
		run("argocd", "generate").Dir(filepath.Join(files, "chart")).Env("ARGOCD_APP_NAME=web", `ARGOCD_APP_PARAMETERS=[{"name": "skip-crds", "string": "true"}]`),
	} {
		got := command.Run()
		if said := got.Stdout + got.Stderr; !strings.Contains(said, "quoted spec.name") || strings.Contains(said, "CustomResourceDefinition") || strings.Contains(said, "not checked") {
			t.Errorf("%s says\n%s", command, said)
		}
	}
}
