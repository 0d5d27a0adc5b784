package apply

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

var (
	errChangedMeanwhile = errors.New("someone else has changed it since it was checked; run the command again")
	errWrittenMeanwhile = errors.New("someone else has just written the same")
)

// guarded is the one way to a write of a live object. It reads again all that the plan went by, and then calls
// write with the object as it is, or nil. write has to name that version, so that the server rejects it after any other write.
// Controllers write a status all the time, so it then starts over.
func (e *Executor) guarded(ctx context.Context, requires []change.Precondition, ref engine.Ref, write func(*object.Live) error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}, func() error {
		live, err := e.get(ctx, ref)
		if err != nil {
			return err
		}
		for _, required := range requires {
			now, failure := []*object.Live{live}, errChangedMeanwhile
			if required.Read.Verb != cluster.Get {
				if now, err = e.list(ctx, required.Read); err != nil {
					return err
				}
				failure = errors.New("someone else has changed its objects since they were checked; run the command again")
			}
			if !required.HoldsFor(now...) {
				return failure
			}
		}
		return write(live)
	})
}

// versionOf is what a request has to hold, to be taken only for that state of an object.
func versionOf(live *object.Live) []tree.Field {
	return []tree.Field{tree.F("uid", tree.String(live.UID())), tree.F("resourceVersion", live.Root.Get("metadata", "resourceVersion"))}
}

// sendGuarded sends a request about an object under guarded.
func (e *Executor) sendGuarded(ctx context.Context, r cluster.Request, requires ...change.Precondition) error {
	body, err := manifest.Open("the request", []byte(r.Body))
	if err != nil {
		return err
	}
	return e.guarded(ctx, requires, r.Ref, func(live *object.Live) error {
		if live != nil {
			body.Root.Ensure("metadata").Put(versionOf(live)...)
			r.Body = string(body.Root.JSON())
		}
		_, err := e.send(ctx, r)
		return err
	})
}

// deleteGuarded deletes an object, unless it is no longer the one that was read.
func (e *Executor) deleteGuarded(ctx context.Context, live *object.Live, propagation metav1.DeletionPropagation) error {
	options := tree.Map(tree.F("propagationPolicy", tree.String(string(propagation))), tree.F("preconditions", tree.Map(versionOf(live)...)))
	if e.trial { // beside a body, the server ignores the query's
		options.Set("dryRun", tree.Strings(metav1.DryRunAll))
	}
	if _, err := e.send(ctx, cluster.Request{Verb: cluster.Delete, Ref: live.Ref, Body: string(options.JSON())}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// sameObject requires only that an object has not been replaced.
func sameObject(live *object.Live) change.Precondition {
	return change.Unchanged(live.Ref, live, object.FieldPath("metadata", "uid"))
}
