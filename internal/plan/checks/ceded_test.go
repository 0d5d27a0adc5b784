package checks

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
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

// revisions is a release whose objects are all gone.
type revisions struct {
	snapshot.Cluster
	manifests []string
}

func (revisions) Read(context.Context, cluster.Request) cluster.Response { return cluster.Response{} }

func (r revisions) Revision(_ context.Context, number int, _ bool) (*release.Revision, error) {
	return &release.Revision{Number: number, Content: release.Content{Manifest: r.manifests[number-1]}}, nil
}

func TestARollbackTakesBackAFieldThatARevisionLeftOut(t *testing.T) {
	const web = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations:\n    a: b\n%sspec:\n  paused: true\n%s"
	digest := cededDigest(object.ID{Kind: "Deployment", Name: "web"}, ".spec.replicas", tree.Int(2))
	whole := fmt.Sprintf(web, "", "  replicas: 2\n")
	ceded := fmt.Sprintf(web, `    chartshim/ceded.v1: '{".spec.replicas":{"path":["f:spec","f:replicas"],"digest":"`+digest+`"}}'`+"\n", "")
	for first, want := range map[string]string{whole: whole, strings.Replace(whole, "2", "3", 1): ceded} {
		r := &Run{
			Action: action.Action{Operation: action.Rollback}, History: release.History{{Revision: 1}, {Revision: 2}},
			Cluster: snapshot.New(t.Context(), revisions{manifests: []string{first, ceded}}),
		}
		edits, findings := r.TakeBack(ceded, func(object.ID) bool { return true })
		got, err := change.Edited(r.Parser(), engine.File{Text: []byte(ceded)}, edits)
		if err != nil || string(got) != want || len(findings) != 1 || findings[0].Stops != (want == ceded) {
			t.Errorf("got %s%+v, %v", got, findings, err)
		}
	}
}
