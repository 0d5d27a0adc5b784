package fluxpatch

import (
	"testing"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Repositories hold the mark, so these literals must keep their answers.
func TestTheMarkIsReadUpToItsColon(t *testing.T) {
	for first, want := range map[string]bool{
		mark: true,
		"# chartshim/flux-patch.v1: any wording\n":   true,
		"# chartshim/flux-patch.v10: a later form\n": false,
		"# my own\n": false,
	} {
		patch := tree.Map(tree.F("patch", tree.String(first+"- {op: remove, path: /spec}\n")))
		if got := IsOwn(tree.Map(tree.F("kustomize", tree.Map(tree.F("patches", tree.List(patch)))))); got != want {
			t.Errorf("%q: got %t", first, got)
		}
	}
}
