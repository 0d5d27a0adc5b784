package e2e

import (
	"fmt"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestLookupFindsWhatHelmFindsInTheCluster(t *testing.T) {
	t.Parallel()
	chart := harness.Files(t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"templates/a.yaml": `{{ $in := .Release.Namespace }}apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  one: {{ (lookup "v1" "Secret" $in "db").data.k }}
  absent: "{{ lookup "v1" "Secret" $in "absent" | len }}"
  listed: "{{ range (lookup "v1" "Secret" $in "").items }}{{ .kind }}/{{ .metadata.name }}{{ end }}"
  wide: {{ (lookup "v1" "Namespace" "" $in).metadata.name }}
`,
	})
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		helm.Kubectl("create", "secret", "generic", "db", "--from-literal=k=v").OK()
		want := helm.Command("template", "web", chart, "--dry-run=server").OK()
		saved := harness.Files(t, map[string]string{"known.yaml": helm.Kubectl("get", "secret/db", "namespace/"+helm.Namespace, "-o=yaml").OK()})
		for _, source := range [][]string{{"--from-cluster"}, {"--kube-version=1.34", "--lookup", saved}} {
			template := helm.Program(harness.Chartshim(t), "template", "web", chart, "-n", helm.Namespace, fmt.Sprint("--helm-version=", helm.Major))
			if got := template.With(source...).OK(); got != want {
				t.Errorf("%s gives\n%s\nand Helm\n%s", source[0], got, want)
			}
		}
	})
}
