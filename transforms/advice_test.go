package transforms_test

import (
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/transforms"
)

func TestAdviceIsNoFinding(t *testing.T) {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	const given = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: k8s.gcr.io/web}]}\n"
	result, err := transforms.Apply([]byte(given), target, transforms.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if string(result.Stream) != given {
		t.Errorf("got\n%s", result.Stream)
	}
	if len(result.Findings) != 0 || len(result.Advice) != 1 || result.Advice[0].Rule != "frozen-registry" || result.Advice[0].Outcome != "" {
		t.Errorf("got %+v", result)
	}
}
