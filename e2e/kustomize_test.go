package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

const kustomizeApp = `apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: web
spec:
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web:1
          env:
            - {name: MODE, value: shadowed}
            - {name: MODE, value: final}
          envFrom:
            - configMapRef: {name: settings}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: strict
---
apiVersion: example.com/v1beta1
kind: Widget
metadata:
  name: widget
`

func TestKustomizeRecipe(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(harness.Path("docs/other-tools.md"))
	harness.Check(t, err)
	_, section, _ := strings.Cut(string(page), "\n## kustomize\n")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 2 {
		t.Fatalf("the section has %d YAML blocks, want a kustomization and a config", len(blocks))
	}
	const configMap = `apiVersion: v1
kind: ConfigMap
metadata:
  name: chartshim
  annotations:
    config.kubernetes.io/function: "exec: {path: chartshim}"
data: {kubeVersion: "1.34", failOn: unfixed}
`
	renaming := blocks[1][1] + "renames: [{kind: Widget, from: example.com/v1beta1, to: example.com/v1}]\n"
	// A generated name gets its hash only if kustomize's own annotations come back.
	kustomization := blocks[0][1] + "namePrefix: my-\nconfigMapGenerator:\n  - {name: settings, literals: [a=b]}\n"
	build := func(config, app string) *harness.Cmd {
		folder := harness.Files(t, map[string]string{"kustomization.yaml": kustomization, "chartshim.yaml": config, "app.yaml": app})
		return harness.Command(t, harness.Tool(t, "kustomize", "kustomize"), "build", "--enable-alpha-plugins", "--enable-exec", ".").
			Dir(folder).Env("PATH=" + filepath.Dir(harness.Chartshim(t)))
	}

	for config, widget := range map[string]string{configMap: "example.com/v1beta1\n", renaming: "example.com/v1\n"} {
		built := build(config, kustomizeApp).Succeeds()
		for text, want := range map[string]int{
			"apiVersion: apps/v1\n": 1, widget: 1, "value: final": 1, "name: my-settings-": 2,
			"shadowed": 0, "PodSecurityPolicy": 0, "config.kubernetes.io": 0,
		} {
			if got := strings.Count(built.Stdout, text); got != want {
				t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, built.Stdout)
			}
		}
		if !strings.Contains(built.Stderr, "Deployment/my-web: api-version: fixed") {
			t.Errorf("the findings were not shown: %s", built.Stderr)
		}
	}

	build(configMap, "apiVersion: settings.k8s.io/v1alpha1\nkind: PodPreset\nmetadata: {name: gone}\n").Fails("--fail-on unfixed")
}
