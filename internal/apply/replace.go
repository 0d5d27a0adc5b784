package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// replace stores all that is needed to go back before it deletes anything.
func (e *Executor) replace(ctx context.Context, op change.Op) error {
	r := op.Replacement
	saved := &replaced{APIVersion: op.APIVersion, Kind: op.Kind, Namespace: op.Namespace, Name: op.Name, Replicas: r.Replicas}
	if err := e.guarded(ctx, op.Requires, op.Ref, func(live *object.Live) error {
		if live == nil {
			return errChangedMeanwhile
		}
		saved.Object, saved.Dependents = live.JSON, nil
		return e.orphan(ctx, saved, live)
	}); err != nil {
		return err
	}
	if err := e.offerDependents(ctx, saved, r.Goal, r.Offered); err != nil || r.Early == nil || e.trial {
		return err
	}
	_, err := e.send(ctx, *r.Early)
	return err
}

// orphan notes an object's dependents in saved, stores that, and deletes the object.
func (e *Executor) orphan(ctx context.Context, saved *replaced, live *object.Live) error {
	dependents, err := e.dependentsOf(ctx, live)
	if err != nil {
		return err
	}
	for _, d := range dependents {
		if !slices.ContainsFunc(saved.Dependents, func(known dependent) bool { return known.Kind == d.Kind && known.Name == d.Name }) {
			saved.Dependents = append(saved.Dependents, d)
		}
	}
	if err := e.save(ctx, saved); err != nil {
		return fmt.Errorf("keep a copy of it: %w", err)
	}
	// What these own is made anew with them. Anything else might own a PVC.
	propagation := metav1.DeletePropagationOrphan
	if live.HasFixedPods() || live.Is("Service") && live.Root.Get("spec", "selector").Len() > 0 {
		propagation = metav1.DeletePropagationBackground
	}
	if err := e.deleteGuarded(ctx, live, propagation); err != nil || e.trial {
		return err
	}
	_, err = e.awaitDeletion(ctx, saved.ref())
	return err
}

// awaitDeletion waits while an object is on its way out, and returns it if it stays.
func (e *Executor) awaitDeletion(ctx context.Context, ref engine.Ref) (live *object.Live, err error) {
	err = e.await(ctx, "the deletion of "+ref.Kind+"/"+ref.Name+", which the garbage collector or a finalizer holds up", func(ctx context.Context) (bool, error) {
		live, err = e.get(ctx, ref)
		return live == nil || !live.Terminating(), err
	})
	return live, err
}

// Recover ends the replacements of a run that was killed. An object that is missing
// is put back, and whichever is there is given the old pods.
func (e *Executor) Recover(ctx context.Context) error {
	all, err := e.readReplaced(ctx)
	return errors.Join(err, e.conclude(ctx, all, false))
}

// End follows Helm, or a write that failed. Unless all went well, it puts back the objects that this run replaced.
func (e *Executor) End(ctx context.Context, failure error) error {
	if len(e.copies) == 0 {
		return failure
	}
	ctx = context.WithoutCancel(ctx)
	all, err := e.readReplaced(ctx)
	// Another run may have ended this one's replacement, and begun its own.
	own := slices.DeleteFunc(all, func(r *replaced) bool { return e.copies[e.secretOf(r).Name] != r.resourceVersion })
	if err := errors.Join(err, e.conclude(ctx, own, failure != nil && !e.isOvertaken(ctx))); err != nil {
		if failure == nil {
			return err
		}
		e.Note(err.Error())
	}
	return failure
}

// isOvertaken reports whether another run may have stored the revision that this one failed to, so that the new objects are its.
func (e *Executor) isOvertaken(ctx context.Context) bool {
	if e.Stored == nil || len(e.Stored.History) == 0 {
		return false
	}
	now, err := e.Stored.Reread(ctx)
	if err != nil {
		return true
	}
	next := now.Get(e.Stored.Last().Revision + 1)
	return next != nil && (next.Status == "deployed" || release.History{next}.Pending())
}

func (e *Executor) conclude(ctx context.Context, all []*replaced, undo bool) (err error) {
	for _, r := range all {
		if e.DryRun {
			e.Note("dry run: would first end the replacement of " + r.String() + ", which an earlier run began")
		} else if failure := e.concludeOne(ctx, r, undo); failure != nil {
			err = errors.Join(err, fmt.Errorf("the replacement of %s has not ended, so run the command again; the old object is in the Secret %s: %w", r, e.secretOf(r).Name, failure))
		}
	}
	return err
}

func (e *Executor) concludeOne(ctx context.Context, r *replaced, undo bool) error {
	old, err := object.ParseLive(r.APIVersion, r.Kind, r.Object)
	if err != nil {
		return err
	}
	live, err := e.awaitDeletion(ctx, r.ref())
	if err != nil {
		return err
	}
	if undo && live != nil && live.UID() != old.UID() && (!live.Is("Job") || live.IsFinished()) {
		if err := e.guarded(ctx, []change.Precondition{sameObject(live)}, r.ref(), func(live *object.Live) error { return e.orphan(ctx, r, live) }); err != nil {
			return err
		}
		live = nil
	}
	// The pods come first, or the workload would make new ones beside them.
	if err := e.offerDependents(ctx, r, cmp.Or(live, old).Root, nil); err != nil {
		return err
	}
	if live == nil {
		if live, err = e.putBack(ctx, old); err != nil {
			return err
		}
	}
	if live.UID() != old.UID() && r.Replicas > object.Replicas(live.Root) {
		// Not as Helm, which would take the replicas for its own, and prune them.
		scale := cluster.Request{Verb: cluster.MergePatch, Ref: r.ref(), Body: fmt.Sprintf(`{"spec":{"replicas":%d}}`, r.Replicas), Manager: object.OwnManager}
		if err := e.sendGuarded(ctx, scale, sameObject(live)); err != nil {
			return fmt.Errorf("scale it: %w", err)
		}
		e.Note(fmt.Sprintf("scaled %s back to %d", r, r.Replicas))
	}
	if err := e.rollStuckPods(ctx, r, live); err != nil {
		return err
	}
	if _, err := e.send(ctx, cluster.Request{Verb: cluster.Delete, Ref: e.secretOf(r)}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (e *Executor) putBack(ctx context.Context, old *object.Live) (*object.Live, error) {
	root, note := old.Root.Clone(), "put back the old "+old.String()
	root.Delete("status")
	root.Get("metadata").Delete("uid", "resourceVersion", "creationTimestamp", "generation", "selfLink", "managedFields")
	if old.Is("Job") {
		note += ", suspended so that it does not run again"
		root.Get("spec").Set("suspend", tree.Bool(true))
		root.Ensure("metadata", "annotations").Set(object.FinishedAnnotation, tree.String("true"))
		if !root.Get("spec", "manualSelector").IsTrue() { // the server makes these from the new UID
			root.Get("spec").Delete("selector")
			for _, metadata := range []*tree.Node{root.Get("metadata"), root.Get("spec", "template", "metadata")} {
				metadata.Get("labels").DeleteFields(func(key string, _ *tree.Node) bool { return strings.HasSuffix(key, "controller-uid") })
			}
		}
	}
	made, err := e.send(ctx, cluster.Request{Verb: cluster.Create, Ref: old.Ref, Body: string(root.JSON())})
	if err != nil {
		return nil, fmt.Errorf("put it back: %w", err)
	}
	e.Note(note)
	// A create gives every field to its sender.
	if err := e.sendGuarded(ctx, cluster.Request{Verb: cluster.MergePatch, Ref: old.Ref, Body: string(object.ManagersPatch(old.Managers()).JSON())}, sameObject(made)); err != nil {
		return nil, fmt.Errorf("give its fields back to their managers: %w", err)
	}
	return made, nil
}
