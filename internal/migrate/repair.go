package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/dedupe"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

const lastApplied = corev1.LastAppliedConfigAnnotation

// repair is what one live object needs before the plugin can sync it with no option.
type repair struct {
	live *object.Live
	// sent is the manifest that Argo CD last sent, and merged is that without duplicates.
	sent, merged *tree.Node
	// inLive has no Patch where the object itself holds none.
	inLive *dedupe.Merged
	// recorded says that sent is the last-applied annotation, and record that the annotation has to become merged.
	recorded, record bool
	// replaced says that the plugin has had the object replaced, and serverSide that it is applied server-side.
	replaced, serverSide bool
	// managers is nil where they stay.
	managers []object.Manager
}

func (s *survey) repairOf(live *object.Live) (*repair, error) {
	r := &repair{live: live, replaced: live.Annotation(duplicates.DigestAnnotation) != ""}
	if applied, err := manifest.Open(lastApplied, []byte(live.Annotation(lastApplied))); err == nil && applied.Root.Get("kind") != nil {
		r.sent, r.recorded = applied.Root, true
	}
	wasServerSide := slices.Contains(syncoptions.Of(live.Root), syncoptions.ServerSideApply)
	// The annotation is stale where the plugin has since kept Argo CD from writing it.
	stale := r.replaced || s.mode == duplicates.SyncServerSide && wasServerSide && !slices.Contains(syncoptions.Of(r.sent), syncoptions.ServerSideApply)
	if stale || !r.recorded {
		if r.sent = argosPart(live); r.replaced {
			syncoptions.Remove(r.sent, syncoptions.Replace)
			r.sent.Get("metadata", "annotations").Delete(duplicates.DigestAnnotation)
		}
	}
	if r.merged, r.inLive = r.sent, new(dedupe.Merged); live.Group != "" {
		return r, nil // a custom resource's lists are replaced whole
	}
	merged, err := s.repaired(duplicates.SyncNone, r.sent)
	if err != nil {
		return nil, err
	}
	if !tree.Equal(merged[0], r.sent) {
		r.merged, r.record = merged[0], r.recorded
	}
	if r.inLive, err = s.mergeLive(live, r.sent); err != nil {
		return nil, err
	}
	if !pods.IsWorkload(live.GroupKind()) || live.HasFixedPods() || s.app.syncsWith(syncoptions.Replace, r.sent) {
		return r, nil
	}
	r.serverSide = s.app.syncsWith(syncoptions.ServerSideApply, live.Root) || s.mode == duplicates.SyncServerSide
	if r.replaced || r.serverSide || !r.recorded {
		r.managers = handedOver(live)
	}
	// Without the annotation, a client-side sync removes nothing.
	r.record = r.record || !s.app.hasOption(syncoptions.ServerSideApply) && (stale || !r.recorded && r.managers != nil && !wasServerSide)
	return r, nil
}

// mergeLive merges the entries that Argo CD has sent. It hides Argo CD's managers, since a merge spares the entries of any but Helm.
func (s *survey) mergeLive(live *object.Live, sent *tree.Node) (*dedupe.Merged, error) {
	root, isArgo := live.Root.Clone(), argoOn(live)
	root.Get("metadata", "managedFields").DeleteItems(func(entry *tree.Node) bool { return isArgo(object.Manager{Entry: entry}) })
	hidden, err := object.ParseLive(live.Ref.APIVersion, live.Kind, root.JSON())
	if err != nil {
		return nil, err
	}
	return dedupe.Merge(hidden, dedupe.Authorship{Written: []*tree.Node{sent}}, s.rules, s.at.Target)
}

func (r *repair) merges() bool { return r.inLive.Patch != nil || r.record && r.merged != r.sent }

func (r *repair) isPending() bool {
	return r.inLive.Patch != nil || r.record || r.replaced || r.managers != nil || r.serverSide && r.recorded && len(r.live.Managers()) == 0
}

// rolls reports whether the merge changes the template of pods that a controller then replaces.
func (r *repair) rolls() bool {
	spec := r.live.Root.Get("spec")
	return r.live.Is("Deployment", "StatefulSet", "DaemonSet") && !spec.Get("paused").IsTrue() && spec.Get("updateStrategy", "type").Text() != "OnDelete" &&
		slices.ContainsFunc(r.inLive.Paths, func(path fieldpath.Path) bool { return strings.HasPrefix(path.String(), ".spec.template.") })
}

// obstacle says why the repair cannot be made, or is empty.
func (r *repair) obstacle() string {
	switch {
	case r.inLive.Patch == nil:
		return ""
	case r.live.HasFixedPods():
		return "it has duplicates and cannot be changed; delete it while auto-sync is off, and the first sync after the move makes it anew"
	case r.inLive.TouchesOthers:
		return "an entry that someone else has added reads one of its duplicates; remove that entry, or move it into the chart"
	case r.inLive.UndoneBy(&object.Object{ID: r.live.ID, Root: r.merged}):
		return "not all of its duplicates can be merged; mend them in the chart"
	}
	return ""
}

// write changes the object and its annotation at once: a sync that met only one of them merged would lose a value.
func (r *repair) write() (change.Op, error) {
	patch, err := manifest.Open("the merge", []byte(cmp.Or(string(r.inLive.Patch), "{}")))
	if err != nil {
		return change.Op{}, err
	}
	annotate := func(key string, value *tree.Node) { patch.Root.Ensure("metadata", "annotations").Set(key, value) }
	if r.record {
		annotate(lastApplied, tree.String(string(r.merged.JSON())+"\n"))
	}
	if r.replaced { // Argo CD reads this option from the live object too, and would replace it once more
		plain := r.live.Root.Clone()
		syncoptions.Remove(plain, syncoptions.Replace)
		annotate(syncoptions.Annotation, cmp.Or(plain.Get("metadata", "annotations", syncoptions.Annotation), tree.Null()))
		annotate(duplicates.DigestAnnotation, tree.Null())
	}
	if r.managers != nil {
		patch.Root.Ensure("metadata").Set("managedFields", object.ManagersPatch(r.managers).Get("metadata", "managedFields"))
	}
	op := r.handover(r.live, patch.Root)
	switch {
	case r.inLive.Patch != nil:
		if op.Verb, op.Past, op.What = "merge", "merged", "the duplicates of the live "+r.live.String(); r.rolls() {
			op.What += ", which rolls its pods"
		}
	case r.merges():
		op.Verb, op.Past, op.What = "merge", "merged", "the duplicates in the last-applied annotation of "+r.live.String()+", which rolls no pod"
	}
	return op, nil
}

// handover is a patch of a state of the object, as Argo CD's own manager. It goes by all of that state but its status.
func (r *repair) handover(state *object.Live, patch *tree.Node) change.Op {
	relied := append([]fieldpath.Path{change.ManagedFields(), object.FieldPath("metadata", "annotations"), object.FieldPath("metadata", "labels")}, r.inLive.Paths...)
	if r.record {
		relied = append(relied, object.FieldPath("spec", "template"), object.FieldPath("spec", "jobTemplate"))
	}
	return change.Op{
		Rule: duplicates.EnvName, Ref: r.live.Ref, Verb: "hand", Past: "handed",
		What:     "the fields of " + r.live.String() + " over to Argo CD's next sync, which then removes those that the chart has dropped",
		Request:  &cluster.Request{Verb: cluster.MergePatch, Ref: r.live.Ref, Body: string(patch.JSON()), Manager: syncManager},
		Requires: []change.Precondition{change.Unchanged(r.live.Ref, state, relied...)},
	}
}

// ops has the server try the write. It gives the changed fields to an update, so under server-side apply a second
// write hands those over. A run that stops between the two leaves what the next run takes for a replace's fields.
func (r *repair) ops(at *Destination) ([]change.Op, error) {
	first, err := r.write()
	if err != nil {
		return nil, err
	}
	result, rejection := at.Snapshot.Result(*first.Request)
	if result == nil {
		return []change.Op{first}, rejectedError{r.live, rejection}
	}
	managers := handedOver(result)
	if r.serverSide && r.recorded && len(result.Managers()) == 0 {
		if managers, err = r.managersIfNew(at); err != nil {
			return []change.Op{first}, err
		}
	}
	if !r.serverSide || managers == nil {
		return []change.Op{first}, nil
	}
	second := r.handover(result, object.ManagersPatch(managers))
	if first.Request.Body == "{}" {
		return []change.Op{second}, nil
	}
	return []change.Op{first, second}, nil
}

// managersIfNew is for an object that has lost its managers, as one with duplicates does before 1.29. The
// next apply would leave all its fields to a made-up one. So the server tries the manifest under another name.
func (r *repair) managersIfNew(at *Destination) ([]object.Manager, error) {
	ref, root := r.live.Ref, r.merged.Clone()
	ref.Name = "chartshim-dry-run"
	root.Get("metadata").Set("name", tree.String(ref.Name))
	object.Omit(root, replicas())
	result, rejection := at.Snapshot.Result(cluster.Request{Verb: cluster.ForcedApply, Ref: ref, Body: string(root.JSON()), Manager: syncManager})
	if result == nil {
		return nil, rejectedError{r.live, rejection}
	}
	return result.Managers(), nil
}

// rejectedError is a dry run that failed.
type rejectedError struct {
	live      *object.Live
	rejection *cluster.Rejection
}

func (e rejectedError) Error() string {
	return fmt.Sprintf("the server refuses the repair of %s: %v", e.live, e.rejection.Err())
}
