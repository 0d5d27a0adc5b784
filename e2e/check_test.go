package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// tellingChart names each object by all that it sees. Their API is outdated, so `check` lists them.
func tellingChart(files map[string]string) map[string]string {
	const object = "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata:\n  name: %s\n"
	const seen = `seen-{{ .Release.Name }}-{{ .Release.Namespace }}-{{ .Values | toJson | b64enc | replace "=" "" | replace "/" "." | replace "+" "-" }}` +
		`{{ if .Values.stated }}-{{ .Capabilities.KubeVersion.Version }}-{{ .Capabilities.APIVersions.Has "x.io/v1" }}{{ end }}` +
		`{{ if .Values.offline }}-{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}-{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}{{ end }}`
	all := map[string]string{
		"charts/web/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"charts/web/values.yaml":         "a: default\nb: {c: default, d: default}\nlist: [default]\n",
		"charts/web/templates/role.yaml": fmt.Sprintf(object, seen),
		"charts/web/templates/hook.yaml": fmt.Sprintf(object, "seen-{{ .Release.Name }}-hook") + "  annotations: {helm.sh/hook: pre-install}\n",
		"charts/web/templates/test.yaml": fmt.Sprintf(object, "seen-{{ .Release.Name }}-test") + "  annotations: {helm.sh/hook: test}\n",
		"one.yaml":                       "a: one\nb: {c: one}\nlist: [one]\nbig: 12345678\n",
		"two.yaml":                       "a: two\nb: {d: null}\n",
	}
	maps.Copy(all, files)
	return all
}

// wantSameRender compares the objects that a tool printed with those that `check` finds in a folder.
func wantSameRender(t *testing.T, helm *harness.Helm, folder, printed string, count int) {
	t.Helper()
	var report struct{ Findings []struct{ Name string } }
	checked := helm.Program(harness.Chartshim(t), "check", "--kube-version=1.33", "--output=json", "--fail-on=never", fmt.Sprint("--helm-version=", helm.Major))
	harness.Check(t, json.Unmarshal([]byte(checked.Dir(folder).OK()), &report))
	var got []string
	for _, finding := range report.Findings {
		got = append(got, finding.Name)
	}
	want := regexp.MustCompile(`seen-\S+`).FindAllString(printed, -1)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || len(want) != count {
		t.Errorf("check rendered\n%q\nand the tool %d objects:\n%q", got, len(want), want)
	}
}

func TestCheckRendersHelmChartsAsKustomizeDoes(t *testing.T) {
	t.Parallel()
	folder := harness.Files(t, tellingChart(map[string]string{
		"prod/kustomization.yaml": "namespace: inherited\nresources: [../base]\n",
		"base/kustomization.yaml": `helmGlobals: {chartHome: ../charts}
helmCharts:
- {name: web, valuesInline: {offline: true}}
- {name: web, releaseName: stated, namespace: own, kubeVersion: 1.28.2, apiVersions: [x.io/v1], valuesInline: {stated: true}, skipHooks: true}
- {name: web, releaseName: override, valuesFile: ../one.yaml, valuesInline: {a: null, b: {e: inline}, list: [inline]}, skipTests: true}
- {name: web, releaseName: merge, valuesMerge: merge, valuesInline: {a: inline, e: inline}, additionalValuesFiles: [../two.yaml]}
- {name: web, nameTemplate: replace, valuesMerge: replace, valuesFile: ../one.yaml, valuesInline: {a: null}}
`,
	}))
	harness.EachHelm(t, nil, func(t *testing.T, helm *harness.Helm) {
		built := helm.Program(harness.Tool(t, "kustomize", "kustomize"), "build", "--enable-helm", "--helm-command", helm.Binary, "--load-restrictor=LoadRestrictionsNone", "prod")
		wantSameRender(t, helm, folder, built.Dir(folder).OK(), 12)
	})
}

func TestCheckRendersReleasesAsHelmfileDoes(t *testing.T) {
	t.Parallel()
	folder := harness.Files(t, tellingChart(map[string]string{"helmfile.yaml": `namespace: top
kubeVersion: 1.28.2
apiVersions: [x.io/v1]
releases:
- {name: files, namespace: own, chart: ./charts/web, values: [one.yaml, {b: {e: inline}}, "tw*.yaml", absent.yaml], missingFileHandler: Warn}
- {name: stated, chart: ./charts/web, values: [{stated: true}]}
- {name: own, chart: ./charts/web, values: [{stated: true}], kubeVersion: 1.29.1, apiVersions: [y.io/v1]}
- {name: "off", chart: ./charts/web, installed: false}
- name: sets
  chart: ./charts/web
  set: [{name: a, value: "{a,b}"}, {name: b.c, value: ""}, {name: list, values: ["a,b", 2]}, {name: big, value: 12345678}, {name: file, file: two.yaml}]
  setString: [{name: text, value: 1}]
`}))
	harness.EachHelm(t, nil, func(t *testing.T, helm *harness.Helm) {
		printed := helm.Program(harness.Tool(t, "helmfile", "helmfile"), "--helm-binary", helm.Binary, "template", "--skip-deps").Env("HELMFILE_UPGRADE_NOTICE_DISABLED=1")
		wantSameRender(t, helm, folder, printed.Dir(folder).OK(), 12)
	})
}
