package capabilities

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

const widgetCRD = "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\nspec: {}\n"

func TestAFileKeepsItsCRDsAndItsCompleteness(t *testing.T) {
	bare, err := ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []*Target{bare, targetcrds.AsComplete(bare), targetcrds.With(bare, widgetCRD+widgetCRD)} {
		got, err := Parse("prod.yaml", want.WithAPIVersions("example.com/v1").Marshal())
		if err != nil || targetcrds.Complete(got) != targetcrds.Complete(want) || targetcrds.Of(got) != targetcrds.Of(want) {
			t.Errorf("got %v and %+v", err, got)
		}
	}
	if targetcrds.Complete(bare) || targetcrds.Of(bare) != "" {
		t.Error("the first target changed")
	}
}

func TestFaultsBesideCRDsHaveTheirLines(t *testing.T) {
	const head = "---\napiVersion: chartshim/v1\nkind: Capabilities\nkubeVersion: v1.34.0\n"
	for text, want := range map[string]string{
		head + "complete: maybe\n" + widgetCRD: "prod.yaml:5: complete must be",
		head + widgetCRD + head:                "prod.yaml:11: a second document",
	} {
		if _, err := Parse("prod.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
