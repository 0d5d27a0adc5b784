package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

const sizeMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  size: '{{ .Values.size }}'\n"

func TestAFailedRenderIsExplained(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := func(template, values string) string {
			return appChart(t, map[string]string{"templates/a.yaml": template, "values.yaml": values})
		}
		helm.Command("install", "app", chart(sizeMap, ""), "--set=size=2,password=hunter2").OK()
		before := objectVersions(helm)
		for template, want := range map[string]string{
			"{{ if .Values.account.create }}{{ end }}":                                    "--set account.create=false; add --reset-then-reuse-values",
			sizeMap + "  {{ with .Values.password }}a: {{ . }}: b{{ end }}\n":             ">   6:   a: (hidden)",
			"# about\n{{- if true -}}\n" + sizeMap + "{{ end }}":                          "the comment swallows apiVersion",
			strings.Replace(webDeployment(""), "spec:", "spec:\n  strategy: Recreate", 1): "{type: VALUE}",
		} {
			if got := helm.Wrapped("upgrade", "app", chart(template, "")).Fails(want); strings.Contains(got.Stderr, "hunter2") {
				t.Errorf("a value is printed:\n%s", got.Stderr)
			}
		}
		helm.Wrapped("template", "app", chart("{{ .Values.a.b }}", ""), "--kube-version=1.34").Fails("nil pointer", "--set a.b=VALUE")

		demanding := appChart(t, map[string]string{"templates/a.yaml": sizeMap, "values.yaml": "mode: a", "values.schema.json": `{"required": ["mode"]}`})
		for _, next := range []string{demanding, chart(sizeMap+"# {{ .Values.a.b }}", "a: {b: 1}"), chart(sizeMap+`  b: {{ .Values.b | default "[" }}`, "b: c")} {
			helm.Wrapped("upgrade", "app", next, "--reuse-values").Fails("fix: pass --reset-then-reuse-values")
		}
		if after := objectVersions(helm); after != before {
			t.Errorf("something was written: %s, then %s", before, after)
		}
		helm.Wrapped("upgrade", "app", demanding, "--reset-then-reuse-values").OK()
		wantField(t, helm, "configmap/web", "{.data.size}", "2")
	})
}

func TestAdviceOnValuesStopsARunOnlyWhereAsked(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		const strict = "CHARTSHIM_FAIL_ON=advice"
		chart := appChart(t, map[string]string{"templates/a.yaml": sizeMap, "templates/b.yaml": `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  kept: {{ dig "data" "kept" (randAlpha 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}
  password: {{ .Values.password | default (randAlpha 20) | b64enc }}
`})
		helm.Wrapped("install", "app", chart, "--set=sise=1").Env(strict).Fails("Value/sise", "did you mean size?")
		helm.Wrapped("template", "app", chart, "--set=sise=1", "--kube-version=1.34").Env(strict).Fails("Value/sise")
		helm.Wrapped("install", "app", chart, "--values=-").Stdin("shared: &size 2\nsize: *size\n").Env(strict).OK()

		before := objectVersions(helm)
		helm.Wrapped("upgrade", "app", chart).Env(strict).Fails("the value of password differs", "--set-file password=<(", "stopped by --fail-on advice: 1 finding")
		report := filepath.Join(t.TempDir(), "report.json")
		helm.Command("upgrade", "app", chart, "--set=sise=1").With(helm.PostRenderer()...).Env(strict, "CHARTSHIM_REPORT="+report).Fails()
		told, err := os.ReadFile(report)
		harness.Check(t, err)
		wantText(t, string(told), "no template reads sise", "the value of password differs")
		wantText(t, helm.Program(harness.Chartshim(t), "plan", "upgrade", "app", chart, "--set=sise=1").Env("HELM_BIN="+helm.Binary).OK(), "unused-value", "unstable-value")
		helm.Wrapped("upgrade", "app", chart, "--dry-run=client").Env(strict).OK()
		if after := objectVersions(helm); after != before {
			t.Errorf("something was written: %s, then %s", before, after)
		}
		wantText(t, helm.Wrapped("upgrade", "app", chart, "--set=old=1").Succeeds().Stderr, "Secret/db: unstable-value")
		helm.Wrapped("upgrade", "app", chart, "--reuse-values", "--set=password=chosen").Env(strict).Fails("Value/old")
		helm.Wrapped("upgrade", "app", chart, "--set=password=chosen").Env(strict).OK()
		wantField(t, helm, "secret/db", "{.data.password}", "Y2hvc2Vu")
	})
}
