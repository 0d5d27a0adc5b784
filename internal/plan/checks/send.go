package checks

import (
	"net/http"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// These have the server try an object the way that Helm will send it.

// sent returns the goal, which starts as a copy of the object with the marks that Helm gives it.
func (s *subject) sent() *tree.Node {
	if s.goal == nil {
		s.goal = s.unrepaired()
	}
	return s.goal
}

// unrepaired is what Helm would send but for the checks.
func (s *subject) unrepaired() *tree.Node {
	root := s.o.Whole().Clone()
	if s.Release.Name != "" && s.o.Events == nil {
		s.Release.Mark(root)
	}
	return root
}

func request(verb cluster.Verb, ref engine.Ref, body *tree.Node) cluster.Request {
	return cluster.Request{Verb: verb, Ref: ref, Body: string(body.JSON())}
}

// creation is how Helm makes an object that does not exist.
func (s *subject) creation(ref engine.Ref, goal *tree.Node) cluster.Request {
	if s.Method == action.Apply && ref.Name != "" {
		return application(cluster.Apply, ref, goal)
	}
	return request(cluster.Create, ref, goal)
}

func application(verb cluster.Verb, ref engine.Ref, goal *tree.Node) cluster.Request {
	r := request(verb, ref, goal)
	r.Strict = true
	return r
}

func (s *subject) dryRun() (*object.Live, *cluster.Rejection) {
	switch {
	case s.live == nil:
		return s.Cluster.Result(s.creation(s.o.Located(), s.sent()))
	case s.Method == action.Put:
		return s.tryPut(s.sent())
	case s.Method == action.Patch:
		return s.tryPatch(s.sent())
	case s.ForceConflicts:
		return s.tryApply(cluster.ForcedApply)
	}
	return s.tryApply(cluster.Apply)
}

func (s *subject) tryApply(verb cluster.Verb) (*object.Live, *cluster.Rejection) {
	result, rejection := s.Cluster.Result(application(verb, s.o.Located(), s.sent()))
	if rejection.IsFieldConflict() && s.needsMigration() && s.spareSetByHand(rejection) {
		return s.tryApply(verb)
	}
	if rejection.IsFieldConflict() && s.conflictsOnlyWithHelm(rejection) {
		result, rejection = s.Cluster.Result(application(cluster.ForcedApply, s.o.Located(), s.sent()))
	}
	if !s.prunesUnseen || !rejection.NamesFields() && !rejection.Says("failed to prune fields", "failed to create manager for existing fields") || rejection.IsFieldConflict() {
		return result, rejection
	}
	// What is left of the old object may be the fault. A patch removes that, as the real run will.
	if patched, byPatch := s.tryPatch(s.goalLessCleared()); byPatch == nil || byPatch.NamesFields() {
		return patched, byPatch
	}
	return nil, rejection
}

// goalLessCleared is the goal of a patch that deletes the cleared fields.
func (s *subject) goalLessCleared() *tree.Node {
	goal := s.sent().Clone()
	for _, path := range s.cleared {
		object.SetAt(goal, path, tree.Null())
	}
	return goal
}

func (s *subject) tryPut(goal *tree.Node) (*object.Live, *cluster.Rejection) {
	goal = goal.Clone()
	goal.Get("metadata").Set("resourceVersion", s.live.Root.Get("metadata", "resourceVersion"))
	put := request(cluster.Put, s.o.Located(), goal)
	put.Strict = s.ServerSide != "" // a Helm that can apply server-side has the server validate
	return s.Cluster.Result(put)
}

const cannotPatch = "Helm cannot work out a patch for it, as an entry of a list lacks its key, or a field has changed its type"

// tryPatch sends the difference from the stored manifest.
func (s *subject) tryPatch(goal *tree.Node) (*object.Live, *cluster.Rejection) {
	if old := s.Stored.Get(s.o.ID); old != nil {
		return s.tryPatchFrom(old.Whole(), goal)
	}
	return s.tryPatchFrom(goal, goal) // of an object that Helm adopts
}

func (s *subject) tryPatchFrom(old, goal *tree.Node) (*object.Live, *cluster.Rejection) {
	stored, updated := s.patchable(old), s.patchable(goal)
	type key struct{ stored, updated, live string }
	patch, err := snapshot.Derive(s.Cluster, key{string(stored), string(updated), string(s.live.JSON)}, func() (cluster.Request, error) {
		return helmPatch(s.o.Located(), stored, updated, s.live.JSON)
	})
	switch {
	case err != nil: // its words would quote values
		return nil, &cluster.Rejection{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: cannotPatch}
	case patch.Body == "" || patch.Body == "{}":
		return s.live, nil
	}
	return s.Cluster.Result(patch)
}

// helmPatch compares three ways, with the live object, for a kind that client-go knows,
// and else two ways, as both Helms also do for a v1beta1 CRD.
func helmPatch(ref engine.Ref, stored, updated, live []byte) (cluster.Request, error) {
	typed, unknown := scheme.Scheme.New(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if unknown != nil || ref.Kind == object.CRD && strings.HasSuffix(ref.APIVersion, "/v1beta1") {
		body, err := jsonpatch.CreateMergePatch(stored, updated)
		return cluster.Request{Verb: cluster.MergePatch, Ref: ref, Body: string(body)}, err
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return cluster.Request{}, err
	}
	body, err := strategicpatch.CreateThreeWayMergePatch(stored, updated, live, meta, true)
	return cluster.Request{Verb: cluster.StrategicPatch, Ref: ref, Body: string(body)}, err
}

// tryAsNew returns why the server would reject the chart's object once the live one is gone, or nil.
func (s *subject) tryAsNew() *cluster.Rejection {
	goal := s.unrepaired()
	if s.o.Is("Service") { // the live one holds these until then
		goal.Get("spec").DeleteFields(func(key string, value *tree.Node) bool {
			return (strings.HasPrefix(key, "clusterIP") || key == "healthCheckNodePort") && tree.Equal(value, s.live.Root.Get("spec", key)) && value.Text() != "None"
		})
		held := s.live.Root.All("spec.ports[].nodePort")
		for _, port := range goal.All("spec.ports[]") {
			if slices.ContainsFunc(held, func(n *tree.Node) bool { return tree.Equal(n, port.Get("nodePort")) }) {
				port.Delete("nodePort")
			}
		}
	}
	rejection := s.Cluster.Read(request(cluster.Create, s.o.Located(), goal)).Rejection
	if rejection != nil && (rejection.Reason == metav1.StatusReasonAlreadyExists || rejection.Says("exceeded quota", "does not support dry run")) {
		return nil
	}
	return rejection
}

// describe has a line for each cause of a rejection.
func (s *subject) describe(rejection *cluster.Rejection) []string {
	known := []*tree.Node{s.o.Root, s.stored()}
	if s.live != nil {
		known = append(known, s.live.Root)
	}
	if !rejection.NamesFields() {
		// A typed patch lists several faults, a line each.
		return []string{"the server refuses it: " + strings.Join(strings.Fields(cluster.Mask(rejection.Message, known...)), " ")}
	}
	var lines []string
	for _, cause := range rejection.Causes() {
		if line := "the server refuses " + cause.Field + ": " + cluster.Mask(cause.Message, known...); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
