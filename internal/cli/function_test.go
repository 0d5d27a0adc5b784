package cli

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const resourceList = `apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: web
- apiVersion: batch/v1beta1
  kind: CronJob
  metadata:
    name: nightly
    annotations:
      internal.config.kubernetes.io/path: 'jobs.yaml'
      internal.config.kubernetes.io/index: '2'
      config.k8s.io/id: '7'
functionConfig:
`

const functionConfigMap = "  apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: chartshim}\n  data: "

func TestFunctionAnswersWithResults(t *testing.T) {
	for _, config := range []string{
		functionConfigMap + `{kubeVersion: "1.30"}`,
		functionConfigMap + `{kube-version: 1.30, disable: "stale-body, removed-kind", component: kube-scheduler=1.27}`,
		"  apiVersion: chartshim/v1\n  kind: Config\n  metadata: {name: chartshim}\n  kubeVersion: 1.30",
	} {
		request := resourceList + config + "\n"
		answer := call{stdin: request}.run(t).exits(0).stdout
		results, kept := strings.CutPrefix(answer, strings.Replace(request, "v1beta1", "v1", 1))
		if !kept {
			t.Fatalf("the list is not as it was, but for the repair:\n%s", answer)
		}
		wantIn(t, results, "results:", "api-version: fixed: ", "severity: info", "name: nightly", "path: jobs.yaml", "index: 2")
	}
}

func TestFunctionTakesJSON(t *testing.T) {
	request, err := yaml.YAMLToJSON([]byte(resourceList))
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, call{args: "--kube-version 1.34", stdin: string(request)}.run(t).exits(0).stdout, `"batch/v1"`, `"results"`)
}

func TestFunctionConfigRanksBetweenVariablesAndTheFile(t *testing.T) {
	inFolder(t, map[string]string{".chartshim.yaml": configHeader + "kubeVersion: 1.34\nfailOn: fixed\n"})
	request := resourceList + functionConfigMap + "{kubeVersion: '1.21', disable: deprecated-api}\n"
	call{stdin: request}.run(t).exits(0).prints(request)
	call{stdin: request, env: "CHARTSHIM_KUBE_VERSION=1.25"}.run(t).exits(1).prints("")
}

func TestFunctionRefusesABadConfig(t *testing.T) {
	for config, want := range map[string]string{
		functionConfigMap + "{kubeVerison: '1.34'}":                    `stdin:20: unknown key "kubeVerison"; did you mean "kubeVersion"?`,
		functionConfigMap + "{report: out.json}":                       "only a flag or a variable",
		functionConfigMap + "{from-cluster: 'true'}":                   "only a flag or a variable",
		functionConfigMap + "{fail-on: lossy, failOn: never}":          "keep one",
		"  apiVersion: example.com/v1\n  kind: Shim\n  spec: {a: b}\n": "must be a ConfigMap",
	} {
		call{args: "--kube-version 1.34", stdin: resourceList + config}.run(t).exits(2, want).prints("")
	}
}
