package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/checks"
	"github.com/chartshim/chartshim/internal/plan/dedupe"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// planDedupes decides, for each object with duplicates, between three ways. They are merged in the live
// object, the record and the stream alike; or they are left in all three; or the run stops.
func (b *builder) planDedupes() error {
	b.Deduped, b.Unmerged, b.dedupes, b.recipe.except.frozen = map[object.ID]*checks.Deduped{}, map[object.ID][]string{}, map[object.ID]change.Op{}, map[object.ID]string{}
	if b.Indirect {
		return b.freezeUnlessNoneStored()
	}
	inChart := b.duplicatesIn(b.next.Findings)
	suspects, err := b.suspects()
	if err != nil {
		return err
	}
	snapshot.Map(b.Next.Resources, b.Live)
	merges := map[object.ID]*dedupe.Merged{}
	for _, o := range b.Next.Resources {
		if slices.Contains(inChart, o.ID) && b.isUnchangedJob(o) {
			b.recipe.except.frozen[o.ID] = "any change runs it again; they are merged with the chart's next change of it"
		}
		if o.Group != "" || b.SendsWholeLists() {
			continue // a custom resource's lists are replaced whole
		}
		if merges[o.ID], err = b.planDedupe(o, slices.Contains(suspects, o.ID), slices.Contains(inChart, o.ID)); err != nil {
			return err
		}
	}

	// These need nothing in the record: Helm deletes them, or replaces their lists whole.
	untouched := slices.DeleteFunc(slices.Clone(suspects), func(id object.ID) bool { return b.Stored.Get(id) == nil || b.Next.Get(id) != nil && id.Group == "" })
	if len(b.recipe.except.frozen)+len(untouched) > 0 {
		if err := b.repairBoth(untouched); err != nil {
			return err
		}
	}
	for id, merged := range merges {
		if merged == nil || b.Method != action.Patch || id.HasFixedPods() || b.NoHelm || !slices.Contains(suspects, id) {
			continue
		}
		state := merged.Before
		if b.Deduped[id] != nil {
			state = merged.After
		}
		keys := dedupe.AtRisk
		if _, isFrozen := b.recipe.except.frozen[id]; isFrozen && !merged.TouchesOthers { // a new value can land on the shadowed entry too
			keys = dedupe.Repeated
		}
		b.Unmerged[id] = keys(id, b.Next.RootOf(id), b.Stored.RootOf(id), state)
	}
	return nil
}

// planDedupe returns nil for an object that Helm does not patch.
func (b *builder) planDedupe(o *object.Object, isSuspect, inChart bool) (*dedupe.Merged, error) {
	freeze := func(reason string) { b.recipe.except.frozen[o.ID] = reason }
	live, failure := b.Cluster.Get(o.Located())
	owned := b.Stored.Get(o.ID) != nil
	if failure != nil && isSuspect && (owned || b.NoHelm) {
		freeze("it could not be read")
		b.stopForDuplicates(o, "it has duplicates, and could not be read, so Helm's patch may lose their value: "+failure.String()+"; run the command again")
	}
	if live == nil || !owned && (!b.Adopts(live) && !b.NoHelm || b.Method != action.Patch) {
		return nil, nil
	}
	merged, err := b.merge(o, live, owned)
	if err != nil {
		return nil, err
	}
	for _, key := range merged.Overridden {
		b.warn(fmt.Sprintf("the live %s has a further entry for %s, which no revision of the release wrote; it is left, and overrides the chart's", o, key))
	}
	needsWrite := b.Method == action.Patch && (merged.Patch != nil || len(dedupe.AtRisk(o.ID, o.Root, b.Stored.RootOf(o.ID))) > 0)
	switch {
	case merged.Patch != nil && o.HasFixedPods():
		freeze("it exists with them and cannot be changed; delete it to have it made anew without")
	case b.NoHelm:
		b.checkPiped(o, live, inChart)
	case merged.Patch != nil && (merged.TouchesOthers || merged.UndoneBy(o)):
		freeze("it exists with them and not all can be merged, or another's entry reads them; mend them in the chart")
	case needsWrite && b.ReadOnly:
		freeze("the release holds them, and a merge in the stream alone would lose their value; " + b.WithWrapper())
	case needsWrite && b.Chart.NoPostRenderer && inChart:
		freeze(noPostRenderer)
	case needsWrite && b.NoRecords:
		if freeze("the release's record holds them too, and cannot be repaired"); len(dedupe.AtRisk(o.ID, b.Written.RootOf(o.ID), merged.Before)) > 0 {
			b.stopForDuplicates(o, "the chart drops a duplicate, and Helm's patch would delete every copy, since the release's record cannot be repaired; "+
				"run this once with --force (Helm 4: --force-replace)")
		}
	case merged.Patch != nil && !b.ReadOnly:
		if rejection := b.planMerge(o, live, merged, inChart); rejection != nil && b.Method == action.Patch {
			if freeze("the server refuses their merge in the live object: " + cluster.Mask(rejection.String(), live.Root)); !inChart { // then no finding says so
				b.warn("the live " + o.String() + " keeps its duplicates, since " + b.recipe.except.frozen[o.ID])
			}
		}
	}
	return merged, nil
}

func (b *builder) stopForDuplicates(o *object.Object, message string) {
	b.plan.Tell(o.Finding(checks.DataLossName, engine.Unfixed, message).Stopping())
}

// merge looks at the live object itself. No record need show its duplicates: a run may have
// died, or its backup have gone with its revision.
func (b *builder) merge(o *object.Object, live *object.Live, owned bool) (*dedupe.Merged, error) {
	author := dedupe.Authorship{Adopted: !owned}
	for _, manifest := range b.Applied {
		author.Written = append(author.Written, manifest.RootOf(o.ID))
	}
	if !owned {
		author.Written = append(author.Written, b.Written.RootOf(o.ID))
	}
	merged, err := dedupe.Merge(live, author, b.Options, b.Target)
	if err == nil && len(merged.Overridden) > 0 && b.From != nil {
		author.Earlier = b.Earlier(o.ID)
		return dedupe.Merge(live, author, b.Options, b.Target)
	}
	return merged, err
}

// planMerge has the server try the merge, and returns its rejection, if any.
func (b *builder) planMerge(o *object.Object, live *object.Live, merged *dedupe.Merged, inChart bool) *cluster.Rejection {
	patch := cluster.Request{Verb: cluster.MergePatch, Ref: o.Located(), Body: string(merged.Patch)}
	result := live
	if b.DryRun != action.ClientDryRun {
		var rejection *cluster.Rejection
		if result, rejection = b.Cluster.Result(patch); result == nil {
			return rejection
		}
	}
	op := change.Op{
		Rule: duplicates.EnvName, Ref: o.Ref, Verb: "dedupe", Past: "deduped", What: "the live " + o.String(),
		Request: &patch, Requires: []change.Precondition{change.Unchanged(o.Located(), live, merged.Paths...)},
	}
	if o.Is("Deployment", "StatefulSet", "DaemonSet") {
		op.What += ", which rolls its pods"
	}
	// Given a chart with duplicates and a deduped object, plain Helm's patch brings
	// back the shadowed value, so a run that dies should leave the object as it was.
	if inChart && !b.Chart.NoPostRenderer {
		op.Phase = change.AfterRender
	}
	b.Deduped[o.ID], b.dedupes[o.ID] = &checks.Deduped{Merged: merged, Result: result}, op
	return nil
}

// checkPiped is for a stream that any tool may apply. Its next patch is computed from what was last
// sent, and that can have duplicates that the object lacks: a patch never adds one.
func (b *builder) checkPiped(o *object.Object, live *object.Live, inChart bool) {
	states := []*tree.Node{live.Root, b.Stored.RootOf(o.ID)}
	if applied, err := manifest.Open(o.String(), []byte(live.Annotation(corev1.LastAppliedConfigAnnotation))); err == nil {
		states = append(states, applied.Root)
	}
	if keys := dedupe.AtRisk(o.ID, o.Root, states...); inChart && len(keys) > 0 && !o.HasFixedPods() {
		b.stopForDuplicates(o, "it was deployed with more than one "+strings.Join(keys, ", ")+", so the next patch would delete every copy; "+
			"upgrade once with `chartshim helm upgrade`, or apply it with `kubectl replace`")
	}
}

// freezeUnlessNoneStored is for a stream whose objects may have other names by the time that Helm gets them.
func (b *builder) freezeUnlessNoneStored() error {
	if b.From == nil || b.Method != action.Patch {
		return nil
	}
	stored, err := b.storedDuplicates(b.From)
	if err != nil || len(stored) == 0 {
		return err
	}
	for _, id := range b.duplicatesIn(b.next.Findings) {
		b.recipe.except.frozen[id] = "the release holds duplicates, and a merge in the stream alone could lose their value; " + b.WithWrapper()
	}
	return b.repairBoth(nil)
}

// suspects are the objects that have duplicates in the next manifest, or in one that was applied.
func (b *builder) suspects() ([]object.ID, error) {
	suspects := b.duplicatesIn(slices.DeleteFunc(slices.Clone(b.next.Findings), func(f engine.Finding) bool { return b.From == nil && !b.NoRecords && !f.Repaired() }))
	for _, record := range b.History.MaybeLive() {
		if b.From == nil {
			break
		}
		original, err := b.Cluster.Original(record.Revision)
		if err != nil {
			return nil, err
		}
		stored, err := b.storedDuplicates(original)
		if err != nil {
			return nil, err
		}
		suspects = append(suspects, stored...)
	}
	return suspects, nil
}

func (b *builder) storedDuplicates(revision *release.Revision) ([]object.ID, error) {
	if revision.Manifest == b.From.Manifest && !b.ReadOnly {
		return b.duplicatesIn(b.base.findings), nil
	}
	result, err := b.storedRules(duplicates.ListRules()...).Repair(engine.Policy{MayEmpty: true}, engine.File{Name: revision.ManifestName(), Text: []byte(revision.Manifest)})
	if err != nil {
		return nil, err
	}
	return b.duplicatesIn(result.Findings), nil
}

func (b *builder) duplicatesIn(findings []engine.Finding) (ids []object.ID) {
	for _, f := range findings {
		if duplicates.OfList(f) {
			ids = append(ids, object.IDOf(f.Ref, b.Release.Namespace))
		}
	}
	return slices.Compact(ids)
}
