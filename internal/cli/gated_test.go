package cli

import (
	"strings"
	"testing"
)

const gatedIngress = `{{- $_ := set .Values "renders" (add1 .Values.renders) }}
{{- if .Capabilities.APIVersions.Has "extensions/v1beta1" }}
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: web-{{ .Values.renders }}}
spec: {backend: {serviceName: web, servicePort: 80}}
{{- end }}
`

func inGatedChart(t *testing.T, template string) {
	t.Helper()
	inFolder(t, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "templates/account.yaml": soundAccount,
		"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n", "charts/sub/templates/ingress.yaml": template,
	})
}

func TestAnObjectBehindAGoneAPI(t *testing.T) {
	inGatedChart(t, gatedIngress)
	const template, finding = "charts/sub/templates/ingress.yaml:", " Ingress/web-1: gated-object: advice:\n"
	const advised = template + finding
	for _, helm := range []string{"3", "4"} {
		env := for134 + " CHARTSHIM_HELM_VERSION=" + helm
		if got := (call{args: "template web . --fail-on fixed", env: env}).run(t).exits(0, advised).stdout; strings.Contains(got, "Ingress") {
			t.Errorf("advice changed the stream:\n%s", got)
		}
		for _, flags := range []string{"", " --show-only charts/sub/templates/ingress.yaml"} {
			got := call{args: "template web . --enable gated-object" + flags, env: env}.run(t).exits(0, "gated-object: fixed", "api-version: ")
			wantIn(t, got.stdout, "apiVersion: networking.k8s.io/v1\n", "defaultBackend")
		}
	}
	wantIn(t, call{args: "check", env: for134}.run(t).exits(0).stdout, template+finding)
	call{args: "argocd generate", env: "KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH=."}.run(t).exits(0, advised)
}

func TestAChartMayFailBehindItsGate(t *testing.T) {
	inGatedChart(t, `{{ if .Capabilities.APIVersions.Has "extensions/v1beta1" }}{{ fail "too old" }}{{ end }}`)
	call{args: "template web . --enable gated-object", env: for134}.run(t).exits(0, "warning: the chart asks for extensions/v1beta1")
}

func TestSomeTemplatesComeWithTheirPatchesAndAdvice(t *testing.T) {
	inPatchedChart(t, ownPatches+"  - {name: absent, newTag: a}\n  - {prefix: mirror.example.com, newPrefix: k8s.gcr.io}\n")
	call{args: "template web . --show-only templates/pod.yaml", env: for134}.run(t).exits(0, "patch: applied", "patch: unfixed", "frozen-registry: advice")
}
