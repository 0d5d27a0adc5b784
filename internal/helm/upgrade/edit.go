package upgrade

import (
	"context"
	"fmt"

	"k8s.io/client-go/util/retry"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Edit is the write that patches a live object.
type Edit struct {
	*object
	// verb, or once it is done past, goes before what.
	verb, past, what string
	// patch is a JSON merge patch that the server takes only for the version that it
	// was made from. It is nil where there is nothing to do.
	patch func(now *live) ([]byte, error)
}

func (e *Edit) String() string { return e.verb + " " + e.what }

func (e *Edit) write(ctx context.Context, w *Writer) (string, error) {
	// Controllers write a workload's status all the time, so a conflict is ordinary.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := readLive(ctx, w.Client, e.object)
		if err != nil || now == nil {
			return err
		}
		patch, err := e.patch(now)
		if err != nil || patch == nil {
			return err
		}
		// As Helm's own manager, or a later server-side apply would conflict with us.
		_, err = w.send(ctx, e.object, e.dryRun(mergePatch, patch).request)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot %s: %w", e, err)
	}
	return e.past + " " + e.what, nil
}

// managersEdit changes only who owns an object's fields, so it rolls no pod.
func managersEdit(o *object, verb, past, what string, managers func(now *live) []*tree.Node) *Edit {
	return &Edit{object: o, verb: verb, past: past, what: what, patch: func(now *live) ([]byte, error) {
		entries := managers(now)
		if len(entries) == 0 {
			entries = []*tree.Node{tree.Map()} // an empty list would mean no change
		}
		return tree.Map(tree.F("metadata", tree.Map(
			tree.F("resourceVersion", now.root.Get("metadata", "resourceVersion")), tree.F("managedFields", tree.List(entries...)),
		))).JSON(), nil
	}}
}
