package checks

import (
	"fmt"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func parse(t *testing.T, text string) *tree.Node {
	t.Helper()
	draft, err := manifest.Open("a test's object", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return draft.Root
}

// Clusters hold what these tests spell out, so none of it may change.

func TestMarksKeepTheirNames(t *testing.T) {
	got := fmt.Sprint(object.AdoptedAnnotation, " ", object.FinishedAnnotation, " ", cededAnnotation, " ", object.OwnManager)
	if got != "chartshim/adopted.v1 chartshim/finished.v1 chartshim/ceded.v1 chartshim" {
		t.Errorf("got %s", got)
	}
}

func TestTheDigestOfACededFieldStaysTheSame(t *testing.T) {
	id := object.ID{Kind: "Deployment", Namespace: "prod", Name: "web"}
	if got := cededDigest(id, ".spec.x", parse(t, "{b: [1, 0x10, true, null], a: text}")); got != "152f2d32934b07d370b02679eaa7513c" {
		t.Errorf("got %s", got)
	}
}
