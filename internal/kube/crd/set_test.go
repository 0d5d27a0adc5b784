package crd

import (
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

func TestMayDefineRulesOutOnlyAPlainOtherKind(t *testing.T) {
	const head = "# Widget\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names:\n"
	for names, want := range map[string]bool{
		"    kind: Gadget\n  scope: Cluster\n":               false,
		"    categories:\n    - all\n    kind: WidgetPart\n": false,
		"    kind: Widget\n  versions:\n    kind: Gadget\n":  true,
		"    kind: Gadget\n    kind: Widget\n":               true,
		"    kind: 'Widget'\n":                               true,
		"    kind: *name\n":                                  true,
		"    kind: Widget # it\n":                            true,
		"    kind:\n      Widget\n":                          true,
		"      kind: Widget\n":                               true,
	} {
		if got := MayDefine([]byte(head+names), lifecycle.GroupKind{Group: "example.com", Kind: "Widget"}); got != want {
			t.Errorf("%q: got %v", names, got)
		}
	}
}
