package apply

import (
	"bytes"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// request makes an op's request, and waits for the cluster to serve the kinds of a CRD.
func (e *Executor) request(ctx context.Context, op change.Op) error {
	var published []byte
	if op.NewSchema && !e.trial {
		published, _ = e.Client.Get(ctx, openAPIPath) // Helm tells if that cannot be read
	}
	err := e.sendGuarded(ctx, *op.Request, op.Requires...)
	if apierrors.IsAlreadyExists(err) {
		err = errChangedMeanwhile
	}
	if errors.Is(err, errChangedMeanwhile) && op.Serves != nil && e.changesNothing(ctx, *op.Request) {
		err = errWrittenMeanwhile // as by the upgrade of another release of this chart
	} else if err != nil {
		return err
	}
	if e.trial {
		return err
	}
	if published != nil {
		e.awaitNewOpenAPI(ctx, published)
	}
	for _, kind := range op.Serves {
		if err := e.await(ctx, "the cluster to serve "+op.Name, func(ctx context.Context) (bool, error) { return e.Client.Discovers(ctx, kind.APIVersion, kind.Kind) }); err != nil {
			return err
		}
	}
	return err
}

// changesNothing asks the server, which alone knows the form in which it stores an apply.
func (e *Executor) changesNothing(ctx context.Context, apply cluster.Request) bool {
	var counts []fieldpath.Path
	if apply.Verb == cluster.Create { // then its marks are for whoever has made it
		counts = append(counts, object.FieldPath("spec"))
	}
	apply.Verb = cluster.ForcedApply
	live, _ := e.get(ctx, apply.Ref)
	applied, _ := e.Client.Read(ctx, apply).Live(apply.Ref)
	return live != nil && applied != nil && change.Unchanged(apply.Ref, live, counts...).HoldsFor(applied)
}

const openAPIPath = "/openapi/v2"

// awaitNewOpenAPI does not insist: the document lags by a second, but not every change of a CRD shows in it.
func (e *Executor) awaitNewOpenAPI(ctx context.Context, old []byte) {
	_ = wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 20*time.Second, false, func(ctx context.Context) (bool, error) {
		published, err := e.Client.Get(ctx, openAPIPath)
		return !bytes.Equal(published, old), err
	})
}
