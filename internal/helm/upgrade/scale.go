package upgrade

import (
	"context"
	"fmt"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// A workload that is made anew starts with the chart's replicas, whatever it had been scaled to.

// scaleManager is not Helm, which would take the replicas for its own, and prune them.
const scaleManager = "chartshim"

func replicasOf(workload *tree.Node) int {
	if replicas, stated := workload.Get("spec", "replicas").Int(); stated {
		return int(replicas)
	}
	return 1
}

// scaledByOthers reports whether the workload has more pods than its replacement will start with,
// though the chart has not lowered their number.
func (x *examination) scaledByOthers() bool {
	updated, old := x.o.root.Get("spec", "replicas"), x.before.rootOf(x.o.ID).Get("spec", "replicas")
	return replicasOf(x.now.root) > replicasOf(x.o.root) && (updated == nil || old == nil || tree.Equal(updated, old))
}

func (x *examination) scalingDeletesClaims() bool {
	return x.o.is("StatefulSet") && x.scaledByOthers() && x.o.root.Get("spec", "volumeClaimTemplates").Len() > 0 &&
		x.o.root.Get("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled").Text() == "Delete"
}

// scaleDiffers is part of the finding of a replacement.
func (x *examination) scaleDiffers() string {
	if !x.o.is(selectingKinds...) || !x.scaledByOthers() {
		return ""
	}
	differs := fmt.Sprintf("; it has been scaled to %d, and drops to %d", replicasOf(x.now.root), replicasOf(x.o.root))
	if x.replacement.replicas > 0 {
		differs += " until Helm has ended"
	}
	return differs
}

func (w *Writer) restoreScale(ctx context.Context, saved *replaced, now *live) error {
	if saved.Replicas <= replicasOf(now.root) {
		return nil
	}
	o := saved.object()
	patch := o.dryRun(mergePatch, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, saved.Replicas))
	if _, err := w.send(ctx, o, func(resource *cluster.Resource) cluster.Request {
		request := patch.request(resource)
		request.Query.Set("fieldManager", scaleManager)
		return request
	}); err != nil {
		return fmt.Errorf("scale it: %w", err)
	}
	w.Note(fmt.Sprintf("scaled %s back to %d", o, saved.Replicas))
	return nil
}
