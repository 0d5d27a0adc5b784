package e2e

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestADefaultServerIsWhatItsVersionSays(t *testing.T) {
	t.Parallel()
	apis := func(file string) string {
		_, list, _ := strings.Cut(file, "apiVersions:")
		return list
	}
	// One from before aggregated discovery, and one with it. Other tests add CRDs to the shared ones.
	for _, version := range []string{"1.22", "1.34"} {
		t.Run(version, func(t *testing.T) {
			live := harness.Start(t, version).Command(t, harness.Chartshim(t), "capabilities", "--from-cluster").Succeeds()
			offline := harness.Command(t, harness.Chartshim(t), "capabilities", "--kube-version="+version).OK()
			if apis(offline) == "" || apis(live.Stdout) != apis(offline) || strings.Contains(live.Stderr, "warning") {
				t.Errorf("the server says\n%s%s\nthe data says\n%s", live.Stdout, live.Stderr, offline)
			}
		})
	}
}

func TestASavedFileAnswersAsItsCluster(t *testing.T) {
	t.Parallel()
	const (
		vendorVersion = "v1.34.3-eks-a5565ad"
		additions     = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.broken.example.com}
spec:
  group: broken.example.com
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: default, name: absent}
`
	)
	cluster := harness.Start(t, "1.34", "--version="+vendorVersion, "--runtime-config=resource.k8s.io/v1beta2=true")
	cluster.Kubectl(t, "create", "-f-").Stdin(additions).OK()

	var saved harness.Result
	harness.Eventually(t, "the CRD and the broken API in discovery", func() bool {
		saved = cluster.Command(t, harness.Chartshim(t), "capabilities", "--from-cluster").Succeeds()
		return strings.Contains(saved.Stdout, "example.com/v1/Widget") && strings.Contains(saved.Stderr, "broken.example.com/v1beta1")
	})
	if want := "kubeVersion: v1.34.3+build-eks-a5565ad\nvendor: eks\n"; !strings.Contains(saved.Stdout, want) {
		t.Errorf("the file lacks %q:\n%s", want, saved.Stdout)
	}

	folder := harness.Files(t, map[string]string{
		"prod.yaml":        saved.Stdout,
		"chart/Chart.yaml": "{apiVersion: v2, name: probe, version: 1.0.0}",
		"chart/templates/probe.yaml": `
apiVersion: resource.k8s.io/v1beta2
kind: DeviceClass
metadata:
  name: probe
  annotations:
    version: {{ .Capabilities.KubeVersion.Version }}
    apis: {{ .Capabilities.APIVersions | sortAlpha | join " " }}
`,
	})
	for command, want := range map[string]string{
		"capabilities":                       saved.Stdout,
		"template chart":                     "apiVersion: resource.k8s.io/v1beta2\n", // switched on, so not converted
		"template chart --keep-kube-version": "version: " + vendorVersion + "\n",
	} {
		args := strings.Fields(command)
		live := cluster.Command(t, harness.Chartshim(t), args...).With("--from-cluster").Dir(folder).OK()
		offline := harness.Command(t, harness.Chartshim(t), args...).With("--capabilities=prod.yaml").Dir(folder).OK()
		if live != offline || !strings.Contains(offline, want) {
			t.Errorf("%s should hold %q\nfrom the cluster:\n%s\nfrom the file:\n%s", command, want, live, offline)
		}
	}
}
