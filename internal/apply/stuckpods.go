package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// rollStuckPods is for a StatefulSet that has gained a volumeClaimTemplate. Its controller tries to add the volume to the
// old pods, which fails, and so never rolls them. They are deleted one at a time, in the order in which it makes them.
func (e *Executor) rollStuckPods(ctx context.Context, saved *replaced, set *object.Live) error {
	if saved.Kind != "StatefulSet" || set.Root.Get("spec", "updateStrategy", "type").Text() == "OnDelete" {
		return nil
	}
	pods := slices.DeleteFunc(slices.Clone(saved.Dependents), func(d dependent) bool { return d.Kind != "Pod" })
	slices.SortFunc(pods, func(a, b dependent) int { return ordinalOf(a) - ordinalOf(b) })
	for i, d := range pods {
		pod, err := e.get(ctx, d.in(saved.Namespace))
		if err != nil {
			return err
		}
		if pod == nil || !lacksPVC(pod, set) {
			continue
		}
		// A run that was killed may have deleted one that is not back yet.
		if err := e.awaitRolled(ctx, set, pods[max(i-1, 0):i]); err != nil {
			return err
		}
		if err := e.guarded(ctx, nil, pod.Ref, func(now *object.Live) error {
			if now == nil || now.UID() != pod.UID() {
				return nil
			}
			return e.deleteGuarded(ctx, now, metav1.DeletePropagationBackground)
		}); err != nil {
			return err
		}
		e.Note("deleted " + pod.String() + ", so that it starts anew with its new PVCs")
		if err := e.awaitRolled(ctx, set, pods[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// awaitRolled waits until each pod that the set still wants is ready, with all its PVCs.
func (e *Executor) awaitRolled(ctx context.Context, set *object.Live, pods []dependent) error {
	for _, d := range pods {
		if !object.WantsOrdinal(set.Root, ordinalOf(d)) {
			continue
		}
		if err := e.await(ctx, "Pod/"+d.Name+" to be ready", func(ctx context.Context) (bool, error) {
			pod, err := e.get(ctx, d.in(set.Namespace))
			return pod != nil && !lacksPVC(pod, set) && pod.HasCondition("Ready"), err
		}); err != nil {
			return err
		}
	}
	return nil
}

func lacksPVC(pod, set *object.Live) bool {
	claims := pod.Root.All("spec.volumes[].persistentVolumeClaim.claimName")
	return slices.ContainsFunc(object.ClaimTemplates(set.Root), func(template string) bool {
		return !slices.ContainsFunc(claims, func(claim *tree.Node) bool { return claim.Text() == template+"-"+pod.Name })
	})
}

func ordinalOf(pod dependent) int {
	_, ordinal := object.Ordinal(pod.Name)
	return ordinal
}
