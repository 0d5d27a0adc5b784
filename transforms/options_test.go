package transforms_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/transforms"
)

func TestArgoCDSwitchesToServerSideApply(t *testing.T) {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	const given = "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: web, env: [{name: A}, {name: A}]}]}}}\n"
	result, err := transforms.Apply([]byte(given), target, transforms.Options{ArgoCD: true})
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(result.Stream, []byte("ServerSideApply=true")) {
		t.Errorf("got\n%s", result.Stream)
	}
}

func TestRunsIsFalseOfWhatApplyNeverRuns(t *testing.T) {
	options := transforms.Options{Enable: []string{"gated-object", "update-crds"}}
	for rule, want := range map[string]bool{
		"api-version": true, "deprecated-api": true, "undeclared-field": false,
		"ownership": false, "pod-security": false, "gated-object": false, "update-crds": false, "chart-crds": false, "patch": false,
	} {
		if options.Runs(rule) != want {
			t.Errorf("%s: want %t", rule, want)
		}
	}
	if options.ArgoCD = true; !options.Runs("chart-crds") || !options.Runs("dead-field") {
		t.Error("Apply runs a part of both for Argo CD")
	}
}

func TestACustomResourceIsCheckedOrCounted(t *testing.T) {
	const (
		file = "apiVersion: chartshim/v1\nkind: Capabilities\nkubeVersion: v1.34.0\n"
		crd  = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Widget}
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: string}}}}}]
`
	)
	for text, want := range map[string]string{file: "0 [1 custom resource was not checked (Widget)", file + crd: "1 []"} {
		target, err := capabilities.Parse("prod.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		result, err := transforms.Apply([]byte("apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: web}\nsize: 3\n"), target, transforms.Options{})
		if err != nil || !strings.HasPrefix(fmt.Sprint(len(result.Findings), result.Warnings), want) {
			t.Errorf("got %+v, %v; want %s", result, err, want)
		}
	}
}
