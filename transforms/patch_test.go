package transforms_test

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/transforms"
)

func TestPatchesAndAdviceAreNoFindings(t *testing.T) {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	const given = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {hostname: a, containers: [{name: web, image: web}]}\n"
	result, err := transforms.Apply([]byte(given), target, transforms.Options{
		Patches: []transforms.Patch{{Target: &transforms.PatchTarget{Kind: "Pod"}, Patch: "spec: {hostname: b}"}},
		Images:  []transforms.Image{{Name: "web", NewName: "k8s.gcr.io/web"}, {Name: "absent", NewTag: "1", Optional: true}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.NewReplacer("hostname: a", "hostname: b", "image: web", "image: k8s.gcr.io/web").Replace(given); string(result.Stream) != want {
		t.Errorf("got\n%s", result.Stream)
	}
	if len(result.Findings) != 0 || len(result.Patches) != 2 || len(result.Advice) != 1 || result.Advice[0].Rule != "frozen-registry" || result.Advice[0].Outcome != "" {
		t.Errorf("got %+v", result)
	}
}
