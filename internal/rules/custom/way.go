package custom

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/custom/known"
	"github.com/chartshim/chartshim/internal/suggest"
)

// way is one way to a served version.
type way struct {
	from, to, kind string
	// route is nil where only the schemas are known.
	route *known.Route
	// oldSchema and newSchema are nil where they are not known, and err may say why the new one is not.
	oldSchema, newSchema *crd.Schema
	err                  error
	webhook              bool
}

// ways returns the known moves of an object, or else a way to each version that its CRD serves.
func (s *Schemas) ways(p *engine.Pass, o *engine.Object, k *kindState) []way {
	var ways []way
	for _, route := range s.routes(p, o.APIVersion, o.Kind) {
		successor := s.kind(p, route.To, route.Kind)
		ways = append(ways, way{from: o.APIVersion, to: route.To, kind: route.Kind, route: &route, newSchema: successor.schema(route.To), err: successor.err})
	}
	// The list of a group that does not answer is empty, not known to lack the version.
	if k.err != nil && len(k.listed()) == 0 {
		return nil
	}
	if len(ways) > 0 || k.current == nil {
		return ways
	}
	old := k.definitionOf(o.APIVersion)
	for _, version := range k.served() {
		ways = append(ways, way{
			from: o.APIVersion, to: k.Group + "/" + version, kind: o.Kind,
			oldSchema: old.Schema(versionOf(o.APIVersion)), newSchema: k.current.Schema(version),
			webhook: k.current.Webhook || old != nil && old.Webhook,
		})
	}
	return ways
}

// trial is what came of taking a way.
type trial struct {
	// changes were made to the body, doubts make the move lossy, and obstacles stop it.
	changes, doubts, obstacles []string
}

// take edits the body for the new version, whether or not it then fits.
func (w way) take(root *tree.Node) trial {
	var t trial
	switch {
	case w.route != nil:
		record := w.route.Apply(root)
		t = trial{record.Changes, record.Doubts, record.Obstacles}
	case w.oldSchema == nil || w.newSchema == nil:
		t.doubts = []string{"the body fits, but without the schemas of both versions it cannot be shown to mean the same: check it against the operator's release notes"}
	default:
		carried := crd.Carry(root, w.oldSchema, w.newSchema)
		if t.doubts = carried.Doubts; len(carried.Defaults) > 0 {
			t.changes = []string{"wrote out the old default of " + suggest.Some(carried.Defaults, ", ")}
		}
		if w.webhook {
			t.doubts = append(t.doubts, "the CRD converts with a webhook, which may do more than the schemas show")
		}
	}
	if w.err != nil {
		t.doubts = append(t.doubts, fmt.Sprintf("the body was not checked: %v", w.err))
	}
	if len(t.obstacles) > 0 {
		return t
	}
	for _, field := range w.newSchema.Pruned(root) {
		t.obstacles = append(t.obstacles, field.Path+" is not declared")
	}
	for _, invalid := range w.newSchema.Validate(root) {
		t.obstacles = append(t.obstacles, invalid.Error())
	}
	return t
}

func (t trial) badness() int {
	if len(t.obstacles) > 0 {
		return 2
	}
	return min(len(t.doubts), 1)
}

func (t trial) outcome() engine.Outcome {
	if len(t.doubts) > 0 {
		return engine.Lossy
	}
	return engine.Fixed
}

func (w way) describe(t trial) string {
	parts := []string{fmt.Sprintf("moved %s to %s", w.from, w.to)}
	if len(t.changes) > 0 {
		parts[0] += ": " + suggest.Some(t.changes, "; ")
	}
	if len(t.doubts) > 0 {
		parts = append(parts, suggest.Some(t.doubts, "; ")+w.see())
	}
	if !lifecycle.SameGroup(w.from, w.to) {
		parts = append(parts, "in another group this is a new object: the old one went with its CRD, or, if that is only switched off, stays stored until you delete that CRD")
	}
	return strings.Join(parts, "; ")
}

func (w way) see() string {
	if w.route == nil {
		return ""
	}
	return " (see " + w.route.Link + ")"
}
