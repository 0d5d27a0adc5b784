package checks

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// A reference to a Secret with no name refers to nothing. The server stores it as {}, and from
// then on Helm cannot work out a patch of its list, whose entries it tells apart by name.

// secretList returns the keys of an object's list of such references, or nil.
func secretList(o *object.Object) []string {
	if o.Is("ServiceAccount") {
		return []string{"secrets"}
	}
	group, _ := lifecycle.SplitAPIVersion(o.Ref.APIVersion)
	if spec := pods.SpecPath(lifecycle.GroupKind{Group: group, Kind: o.Kind}); spec != nil && !o.HasFixedPods() {
		return append(spec, "imagePullSecrets")
	}
	return nil
}

// named returns a list without its nameless entries, and whether it had any.
func named(list *tree.Node) (_ *tree.Node, hadNameless bool) {
	kept := slices.DeleteFunc(list.Items(), func(entry *tree.Node) bool { return entry.Get("name").Text() == "" })
	return tree.List(kept...), len(kept) < len(list.Items())
}

// Nameless returns a finding for each object of a manifest that plain Helm can never patch again.
func Nameless(objects []*object.Object) (findings []engine.Finding) {
	for _, o := range objects {
		if keys := secretList(o); keys != nil {
			if _, has := named(o.Root.Get(keys...)); has {
				findings = append(findings, o.Finding(apis.StaleBodyName, engine.Fixed, droppedNameless(keys)))
			}
		}
	}
	return findings
}

func droppedNameless(keys []string) string {
	return "dropped an item of " + keys[len(keys)-1] + " that has no name, which Helm cannot patch"
}

// dropNameless does so in every upgrade, since a chart that sent the entry again would block the next.
func (s *subject) dropNameless() {
	keys := secretList(s.o)
	if keys == nil || s.live == nil || s.Method != action.Patch || !s.runs(apis.StaleBodyName, s.o) {
		return
	}
	wanted, inChart := named(s.o.Root.Get(keys...))
	if inChart {
		if wanted.Len() == 0 {
			wanted = nil
		}
		s.edit(object.FieldPath(keys...), wanted)
		s.tell(apis.StaleBodyName, engine.Fixed, droppedNameless(keys))
	}
	// Helm removes a whole list without looking at its entries.
	if kept, isLive := named(s.live.Root.Get(keys...)); isLive && wanted.Len() > 0 && s.canDropLive(keys) {
		s.dropLiveNameless(keys, kept)
	}
}

// canDropLive is false where Helm would fail on the record all the same, or a dedupe writes the list too.
func (s *subject) canDropLive(keys []string) bool {
	lacksKey := func(entry *tree.Node) bool { return entry.Key("name") == nil }
	return !slices.ContainsFunc(s.stored().Get(keys...).Items(), lacksKey) && tree.Equal(s.live.Root.Get(keys...), s.current().Root.Get(keys...))
}

func (s *subject) dropLiveNameless(keys []string, kept *tree.Node) {
	body, list := tree.Map(), keys[len(keys)-1]
	body.Ensure(keys[:len(keys)-1]...).Set(list, kept)
	patch := request(cluster.MergePatch, s.o.Located(), body)
	op := change.Op{
		Rule: apis.StaleBodyName, Ref: s.o.Ref, Verb: "drop", Past: "dropped", What: "the nameless items of " + list + " from the live " + s.o.String(),
		Request: &patch, Requires: []change.Precondition{change.Unchanged(s.o.Located(), s.live, object.FieldPath(keys...))},
	}
	if s.o.Is("Deployment", "StatefulSet", "DaemonSet") {
		op.What += ", which rolls its pods"
	}
	s.decision.Ops, s.unpatchable = append(s.decision.Ops, op), keys
}

// patchable returns a side of Helm's patch as JSON, less the list that no dry run can patch before its op is made.
func (s *subject) patchable(root *tree.Node) []byte {
	if s.unpatchable != nil {
		root = root.Clone()
		root.Get(s.unpatchable[:len(s.unpatchable)-1]...).Delete(s.unpatchable[len(s.unpatchable)-1])
	}
	return root.JSON()
}
