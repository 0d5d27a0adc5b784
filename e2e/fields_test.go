package e2e

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestFieldsAreMadeToFit(t *testing.T) {
	const container = ".spec.template.spec.containers[0]"
	cluster := harness.Shared(t, "1.34")
	namespace := cluster.Namespace(t)
	send := func(manifest, path string, verb ...string) *harness.Cmd {
		return cluster.Kubectl(t, verb...).With("--namespace="+namespace, "--dry-run=server", "-f-", "-o=jsonpath={"+path+"}").Stdin(manifest)
	}
	apply := func(manifest, path string) *harness.Cmd { return send(manifest, path, "apply", "--server-side") }
	repair := func(manifest string) string {
		return harness.Command(t, harness.Chartshim(t), "--kube-version=1.34", "--enable=undeclared-field").Stdin(manifest).OK()
	}

	t.Run("unquoted-string", func(t *testing.T) {
		manifest := deploymentWith("args: [1.10, yes, 0440, 1e3], env: [{name: A, value: null}], resources: {limits: {cpu: 1}}", "nodeSelector: {a: }")
		apply(manifest, "").Fails("expected string")
		if got, want := apply(repair(manifest), container+".args[*]").OK(), "1.10 yes 0440 1e3"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})

	t.Run("undeclared-field", func(t *testing.T) {
		manifest := deploymentWith("resource: {limits: {cpu: 1}}, ports: [{containerPort: 80, path: /}]", "securityContext: {enabled: true, fsGroup: 1}, unset: null")
		apply(manifest, "").Fails("field not declared in schema")
		created := send(manifest, ".spec", "create", "--validate=false").OK()
		if applied := apply(repair(manifest), ".spec").OK(); applied != created || !strings.Contains(applied, "fsGroup") {
			t.Errorf("a plain create stores\n%s\nthe repair stores\n%s", created, applied)
		}
	})
}
