package change

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
)

func TestAnUninstallKeepsAnAdoptedCRDAndADiffDoesNotSeeThat(t *testing.T) {
	const (
		stated = "---\n# Source: a.yaml\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\nspec:\n  group: |\n    one\n\n    two\n" +
			"---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: b\n"
		// This is how earlier releases stored it.
		marks = "  name: a\n  annotations:\n    helm.sh/resource-policy: keep\n    chartshim/adopted.v1: \"true\"\n"
	)
	for _, stored := range []string{stated, strings.Replace(stated, "  name: a\n", marks, 1)} {
		kept, err := Keeping(stored, []string{"a"})
		set, parseErr := object.Parser{}.Parse(engine.File{Text: []byte(kept)})
		if err != nil || parseErr != nil || len(set.Resources) != 2 || !set.Resources[0].KeptOnUninstall || set.Resources[0].Kept() || set.Resources[1].KeptOnUninstall {
			t.Fatalf("got\n%s%v, %v", kept, err, parseErr)
		}
		if again, _ := Keeping(kept, []string{"a"}); again != kept {
			t.Errorf("a second time gives\n%s", again)
		}
		for _, record := range []string{kept, stored} {
			if shown, err := WithoutKeeping(record); shown != stated || err != nil {
				t.Errorf("a diff sees\n%s%v", shown, err)
			}
		}
	}
}
