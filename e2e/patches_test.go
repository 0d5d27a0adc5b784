package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

const patchableApp = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web  # stays
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web:1
          env: [{name: A, value: a}, {name: B, value: b}]
          ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: web}}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-dashboards}
`

const configHeader = "apiVersion: chartshim/v1\nkind: Config\n"

// documentedPatches returns the entries of the config that the manual shows.
func documentedPatches(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(harness.Path("docs/patches.md"))
	harness.Check(t, err)
	return string(regexp.MustCompile("(?s)```yaml\n" + configHeader + "(.*?)```").FindSubmatch(page)[1])
}

func TestPatchesGiveKustomizesResults(t *testing.T) {
	t.Parallel()
	const widget = "---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {sizes: [1], pod: {containers: [{name: a, image: 'web:1'}]}}\n"
	const toWeb = "patches:\n- target: {kind: Deployment}\n  patch: |\n    "
	const merge = toWeb + "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {template: {spec: "
	for name, entries := range map[string]string{
		"the manual":   documentedPatches(t),
		"keyed lists":  merge + "{containers: [{name: side, image: b}, {name: web, env: [{name: C, value: yes}, {name: A, $patch: delete}], ports: [{containerPort: 53, protocol: UDP, name: dns}]}]}}}}",
		"replace":      merge + "{containers: [{$patch: replace}, {name: only, image: b}]}}}}",
		"null":         merge + "{containers: [{name: web, env: null}]}}}}",
		"move":         toWeb + "- {op: move, from: /spec/template/spec/containers/0/env/0, path: /spec/template/spec/containers/0/env/-}\n    - {op: add, path: /spec/replicas, value: 1000000}",
		"custom lists": "patches:\n- path: widget.yaml",
		"digest":       "images: [{name: web, digest: 'sha256:abc'}]",
	} {
		t.Run(name, func(t *testing.T) {
			build := func(app, entries string) (built, folder string) {
				folder = harness.Files(t, map[string]string{
					"app.yaml": app, "kustomization.yaml": "resources: [app.yaml]\n" + entries, ".chartshim.yaml": configHeader + entries,
					"widget.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {sizes: [2], on: off}\n",
				})
				return harness.Command(t, harness.Tool(t, "kustomize", "kustomize"), "build", folder).OK(), folder
			}
			want, folder := build(patchableApp+widget, entries)
			ours := harness.Command(t, harness.Chartshim(t), "--kube-version=1.34", "--fail-on=fixed").Dir(folder).Stdin(patchableApp + widget).OK()
			if got, _ := build(ours, ""); got != want || !strings.Contains(ours, "web  # stays") {
				t.Errorf("chartshim gives\n%s\nkustomize gives\n%s", ours, want)
			}
		})
	}
}
