package cli

import (
	"strings"
	"testing"
)

func inValuesChart(t *testing.T, template string, others map[string]string) {
	t.Helper()
	others["app/Chart.yaml"], others["app/templates/a.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n", template
	inFolder(t, others)
}

func TestAValueThatNothingReads(t *testing.T) {
	inValuesChart(t, soundAccount+"# {{ .Values.size }}\n", map[string]string{
		"mine.yaml": "shared: &size 2\nsize: *size\n",
		".git/HEAD": "",
		"release.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n" +
			"  chart: {spec: {chart: app, sourceRef: {kind: GitRepository, name: r}}}\n  values: {shared: &size 2, size: *size, sise: 3}\n",
	})
	const advice = "Value/sise: unused-value: advice"
	if got := (call{args: "template web app --set sise=3", env: for134}).run(t).exits(0).stderr; got != "" {
		t.Errorf("it ran unasked: %s", got)
	}
	call{args: "template web app --set sise=3 --enable unused-value", env: for134}.run(t).exits(0, advice, "did you mean size?")
	call{args: "template web app --set sise=3 --fail-on advice", env: for134}.run(t).exits(exitFindings, advice).prints("")
	for _, flags := range []string{"-f mine.yaml", "--set sise=3 --accept unused-value:Value/sise", "--set sise=3 --disable unused-value"} {
		call{args: "template web app --fail-on advice " + flags, env: for134}.run(t).exits(0)
	}
	got := call{args: "check", env: for134}.run(t).exits(0).stdout
	if wantIn(t, got, "release.yaml", advice); strings.Contains(got, "shared") {
		t.Errorf("an anchor's key is named:\n%s", got)
	}
}

func TestASecretThatDiffersAtEachSync(t *testing.T) {
	const secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: %}\nstringData:\n  user: admin\n  admin-password: {{ $password }}\n"
	named := func(name string) string { return strings.Replace(secret, "%", name, 1) }
	inValuesChart(t, "{{ $password := .Values.auth.password | default (randAlpha 20) }}\n# {{ .Values.adminPassword }}\n"+
		named("db")+named("patched")+named("skipped, annotations: {chartshim/skip: unstable-value}")+named("test, annotations: {helm.sh/hook: test}"),
		map[string]string{
			"app/values.yaml":     "auth: {password: ''}",
			"app/.chartshim.yaml": configHeader + "patches:\n  - patch: '{apiVersion: v1, kind: Secret, metadata: {name: patched}, stringData: {admin-password: fixed}}'\n",
		})
	t.Chdir("app")
	for _, helm := range []string{"3", "4"} {
		env := "KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH=. CHARTSHIM_HELM_VERSION=" + helm
		got := call{args: "argocd generate", env: env}.run(t).exits(0, "Secret/db: unstable-value", "the value of admin-password differs", "set auth.password in the values")
		if strings.Count(got.stderr, "unstable-value") != 1 || strings.Contains(got.stdout, "Marker") {
			t.Errorf("%s%s", got.stdout, got.stderr)
		}
		call{args: "argocd generate --fail-on advice", env: env + ` ARGOCD_APP_PARAMETERS=[{"name":"set","map":{"auth.password":"chosen"}}]`}.run(t).exits(0)
	}
}
