package cli

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

var lookingChart = testfiles.Files{
	"Chart.yaml": appChartYAML,
	"templates/a.yaml": `{{ $secret := lookup "v1" "Secret" "shop" "db" }}{{ if .Values.fail }}{{ fail (b64dec $secret.data.k) }}{{ end }}
apiVersion: rbac.authorization.k8s.io/{{ if $secret }}v1beta1{{ else }}v1{{ end }}
kind: Role
metadata: {name: a}
# found {{ dig "data" "k" "none" $secret }} {{ lookup "v1" "Secret" "other" "db" | len }} {{ (lookup "v1" "Pod" "" "").items | default list | len }}
{{- range (lookup "v1" "ConfigMap" "" "").items }} {{ .metadata.name }}{{ end }}
{{- range (lookup "v1" "ConfigMap" "two" "").items }} {{ .metadata.generation }}{{ end }}
`,
	"known/a.yaml":     "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {k: hunter2}}",
	"known/sub/b.json": `{"apiVersion": "v1", "kind": "List", "items": [` + inNamespace("a", "two") + "," + inNamespace("b", "one") + "]}",
	"broken.yaml":      "\napiVersion: v1\nkind: Secret\n",
}

func inNamespace(name, namespace string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `", "namespace": "` + namespace + `", "generation": 1234567}}`
}

func TestLookupFindsTheObjectsOfFiles(t *testing.T) {
	inApp(t, lookingChart)
	const found = "# found aHVudGVyMg== 0 0 b a 1234567\n"
	for _, helm := range []string{"3", "4"} {
		template := "template . --kube-version 1.34 --helm-version " + helm
		wantIn(t, call{args: template}.run(t).exits(0).stdout, "# found none 0 0\n")
		wantIn(t, call{args: template + " --lookup known"}.run(t).exits(0).stdout, found)
		wantIn(t, call{args: template, env: "CHARTSHIM_LOOKUP=known"}.run(t).exits(0).stdout, found)
		call{args: "check --kube-version 1.34 --helm-version " + helm}.run(t).exits(0)
		call{args: "check --kube-version 1.34 --lookup known --helm-version " + helm}.run(t).exits(1)
		call{args: template + " --lookup broken.yaml"}.run(t).exits(2, "broken.yaml:2")
		call{args: template + " --lookup absent"}.run(t).exits(2, "lookup in absent")
		if failed := (call{args: template + " --lookup known --set fail=true"}).run(t).exits(2, "(hidden)"); strings.Contains(failed.stderr, "hunter2") {
			t.Error(failed.stderr)
		}
	}
	wantIn(t, generates(t, `[{"name":"lookup","array":["known"]}]`, "").exits(0).stdout, found)
	generates(t, "", "CHARTSHIM_LOOKUP=../../../outside.yaml").exits(2, "outside the repository")
}
