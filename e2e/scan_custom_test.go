package e2e

import (
	"fmt"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestScanFreesAReleaseOfACustomVersionThatIsGone(t *testing.T) {
	const definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.scan.example.com}
spec:
  group: scan.example.com
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions:
    - {name: v1beta1, served: %v, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`
	cluster := harness.Shared(t, "1.34")
	helm := harness.NewHelm(t, 3, cluster)
	chart := func(version string) string {
		return appChart(t, map[string]string{"templates/lamp.yaml": "{apiVersion: scan.example.com/" + version + ", kind: Lamp, metadata: {name: desk}}"})
	}
	verdict := func(args ...string) string {
		return scanCluster(t, cluster, append(args, "--namespace", helm.Namespace)...).verdicts()[helm.Namespace]
	}
	const driver = "HELM_DRIVER=configmap"
	helm.Kubectl("apply", "-f-").Stdin(fmt.Sprintf(definition, true)).OK()
	helm.Kubectl("wait", "--for=condition=Established", "crd/lamps.scan.example.com").OK()
	helm.Command("install", "app", chart("v1beta1")).Env(driver).OK()
	if got := verdict(); got != "ready" {
		t.Fatalf("while its version is served, it is %q", got)
	}

	helm.Kubectl("apply", "-f-").Stdin(fmt.Sprintf(definition, false)).OK()
	harness.Eventually(t, "the release to be blocked", func() bool { return verdict() == "blocked" })
	helm.Command("upgrade", "app", chart("v1")).Env(driver).Fails("no matches for kind")
	if got := verdict("--fix"); got != "ready" {
		t.Errorf("after --fix it is %q", got)
	}
	helm.Command("upgrade", "app", chart("v1")).Env(driver).OK()
}
