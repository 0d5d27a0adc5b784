package transforms_test

import (
	"bytes"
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
