package schema

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func TestEveryFieldHasAType(t *testing.T) {
	if len(objectTypes()) < 1000 {
		t.Fatalf("only %d types", len(objectTypes()))
	}
	for name, objectType := range objectTypes() {
		for field, eras := range objectType.fields() {
			for _, e := range eras {
				inner := e.valueType
				for inner != nil && (inner.shape == list || inner.shape == dictionary) {
					inner = inner.element
				}
				if inner == nil || e.releases.First > e.releases.Last {
					t.Errorf("%s.%s: %+v", name, field, e)
				}
			}
		}
	}
}

// The two generated files have to agree, or a rule would walk a kind with no type.
func TestEveryKindDeclaresItsMetadataInEveryRelease(t *testing.T) {
	object := tree.Map(tree.F("metadata", tree.Map(tree.F("name", tree.String("web")))), tree.F("stray", tree.Int(1)))
	for key := range objectTypes() {
		slash := strings.LastIndex(key, "/")
		if slash < 0 {
			continue
		}
		for _, apiVersion := range lifecycle.Versions(key[slash+1:]) {
			kind := key[slash+1:]
			exists, _ := lifecycle.Exists(apiVersion, kind)
			for minor := lifecycle.Oldest; minor <= lifecycle.Newest; minor++ {
				found := UndeclaredFields(object, apiVersion, kind, minor)
				if flagged := len(found) == 1 && found[0].Path != "metadata"; flagged != exists.Contains(minor) {
					t.Fatalf("%s %s in 1.%d: found %+v", apiVersion, kind, minor, found)
				}
			}
		}
	}
}

func TestAMisshapenObjectIsPassedOver(t *testing.T) {
	pod := tree.Map(
		tree.F("metadata", tree.Map(tree.F("labels", tree.List(tree.Int(1))), tree.F("name", tree.Map(tree.F("a", tree.Int(1)))))),
		tree.F("spec", tree.Map(tree.F("containers", tree.Map(tree.F("name", tree.Int(1)))), tree.F("affinity", tree.Int(1)))),
	)
	if found := NonStrings(pod, "v1", "Pod", 34); len(found) > 0 {
		t.Errorf("would quote %+v", found)
	}
	if found := UndeclaredFields(pod, "v1", "Pod", 34); len(found) > 0 {
		t.Errorf("would drop %+v", found)
	}
}
