package upgrade

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Replacement is the write that deletes an object, so that Helm makes it anew.
type Replacement struct {
	*object
	goal *tree.Node
	// judged is the object as it was found fit to delete.
	judged *live
	// offered are labels for a workload's pods, so that they go on being selected.
	offered map[string]string
	// replicas is the live scale, where the chart states none.
	replicas int
	// early, if set, makes the new object at once.
	early *Question
}

func (r *Replacement) String() string { return "replace " + r.ID.String() }

// write stores all that is needed to go back before it deletes anything.
func (r *Replacement) write(ctx context.Context, w *Writer) (string, error) {
	err := func() error {
		now, err := readLive(ctx, w.Client, r.object)
		if err != nil || now == nil {
			return err
		}
		if now.uid() != r.judged.uid() {
			return errors.New("someone else has replaced it meanwhile; run the command again")
		}
		if !tree.Equal(now.content(), r.judged.content()) { // a new scale, for one, can cost claims
			return errChangedMeanwhile
		}
		saved := &replaced{APIVersion: r.apiVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, Object: now.text, Replicas: r.replicas}
		if !w.trial {
			w.saved = append(w.saved, saved.object().ID)
		}
		if err := w.orphan(ctx, saved, now); err != nil {
			return err
		}
		if err := w.offerDependents(ctx, saved, r.goal, r.offered); err != nil || r.early == nil || w.trial {
			return err
		}
		_, err = w.send(ctx, r.object, r.early.request)
		return err
	}()
	if err != nil {
		return "", fmt.Errorf("cannot %s: %w", r, err)
	}
	return "deleted " + r.ID.String() + ", for Helm to make anew", nil
}

// orphan notes an object's dependents in saved, stores that, and deletes the object.
func (w *Writer) orphan(ctx context.Context, saved *replaced, now *live) error {
	o := saved.object()
	dependents, err := w.dependentsOf(ctx, o, now)
	if err != nil {
		return err
	}
	saved.Dependents = append(saved.Dependents, dependents...)
	if err := w.save(ctx, saved); err != nil {
		return fmt.Errorf("keep a copy of it: %w", err)
	}
	// What these own is made anew with them. Anything else might own a claim.
	propagation := metav1.DeletePropagationOrphan
	if o.is("Job", "Pod", "Service") {
		propagation = metav1.DeletePropagationBackground
	}
	options := tree.Map(tree.F("propagationPolicy", tree.String(string(propagation))), tree.F("preconditions", tree.Map(tree.F("uid", tree.String(now.uid())))))
	if w.trial { // beside a body, the server ignores the query's
		options.Set("dryRun", tree.Strings(metav1.DryRunAll))
	}
	_, err = w.send(ctx, o, func(resource *cluster.Resource) cluster.Request {
		return cluster.Request{Method: http.MethodDelete, Path: resource.Path(o.Namespace, o.Name), Body: options.JSON()}
	})
	if err != nil && !apierrors.IsNotFound(err) || w.trial {
		return err
	}
	_, err = w.awaitDeletion(ctx, o)
	return err
}

// awaitDeletion waits while an object is on its way out, and returns it if it stays.
func (w *Writer) awaitDeletion(ctx context.Context, o *object) (now *live, err error) {
	err = w.await(ctx, "the deletion of "+o.String()+", which the garbage collector or a finalizer holds up", func(ctx context.Context) (bool, error) {
		now, err = readLive(ctx, w.Client, o)
		return now == nil || now.root.Get("metadata", "deletionTimestamp") == nil, err
	})
	return now, err
}

func (w *Writer) await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	const pause = 200 * time.Millisecond
	err := wait.PollUntilContextTimeout(ctx, pause, w.Timeout, true, done)
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("gave up waiting for %s; --timeout sets how long", what)
	}
	return err
}

// send makes a request about an object, as a dry run while a write is being checked.
func (w *Writer) send(ctx context.Context, o *object, request func(*cluster.Resource) cluster.Request) ([]byte, error) {
	resource, err := w.Client.Locate(ctx, o.apiVersion, o.Kind)
	if err != nil {
		return nil, err
	}
	if resource == nil {
		return nil, fmt.Errorf("the cluster does not serve %s under %s", o.Kind, o.apiVersion)
	}
	if w.trial {
		return w.Client.Do(ctx, request(resource).AsDryRun())
	}
	return w.Client.Do(ctx, request(resource))
}
