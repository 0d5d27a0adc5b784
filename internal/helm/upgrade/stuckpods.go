package upgrade

import (
	"context"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// The controller of a StatefulSet that has gained a claim template tries to add
// the volume to the old pods, which fails, and so never rolls them.

const claimTemplateNames = "spec.volumeClaimTemplates[].metadata.name"

func (x *examination) gainedClaimTemplates() []string {
	var gained []string
	for _, name := range x.goal.All(claimTemplateNames) {
		if !slices.ContainsFunc(x.now.root.All(claimTemplateNames), func(had *tree.Node) bool { return tree.Equal(had, name) }) {
			gained = append(gained, name.Text())
		}
	}
	return gained
}

// rollStuckPods deletes such pods one at a time, in the order in which the controller makes them.
func (w *Writer) rollStuckPods(ctx context.Context, saved *replaced, set *live) error {
	if saved.Kind != "StatefulSet" || set.root.Get("spec", "updateStrategy", "type").Text() == "OnDelete" {
		return nil
	}
	pods := slices.DeleteFunc(slices.Clone(saved.Dependents), func(d dependent) bool { return d.Kind != "Pod" })
	slices.SortFunc(pods, func(a, b dependent) int { return ordinalOf(a.Name) - ordinalOf(b.Name) })
	for i, d := range pods {
		o := d.object(saved.Namespace)
		pod, err := readLive(ctx, w.Client, o)
		if err != nil {
			return err
		}
		if pod == nil || !lacksClaim(pod, set) {
			continue
		}
		// A run that was killed may have deleted one that is not back yet.
		if err := w.awaitRolled(ctx, saved, set, pods[max(i-1, 0):i]); err != nil {
			return err
		}
		if _, err := w.send(ctx, o, deletion(o)); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		w.Note("deleted " + o.String() + ", so that it starts anew with its new claims")
		if err := w.awaitRolled(ctx, saved, set, pods[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// awaitRolled waits until each pod that the set still wants is ready, with all its claims.
func (w *Writer) awaitRolled(ctx context.Context, saved *replaced, set *live, pods []dependent) error {
	first, _ := set.root.Get("spec", "ordinals", "start").Int()
	for _, d := range pods {
		if index := ordinalOf(d.Name) - int(first); index < 0 || index >= replicasOf(set.root) {
			continue
		}
		o := d.object(saved.Namespace)
		if err := w.await(ctx, o.String()+" to be ready", func(ctx context.Context) (bool, error) {
			now, err := readLive(ctx, w.Client, o)
			return now != nil && !lacksClaim(now, set) && slices.ContainsFunc(now.root.All("status.conditions[]"), func(c *tree.Node) bool {
				return c.Get("type").Text() == "Ready" && c.Get("status").Text() == "True"
			}), err
		}); err != nil {
			return err
		}
	}
	return nil
}

func lacksClaim(pod, set *live) bool {
	suffix, claims := "-"+pod.root.Get("metadata", "name").Text(), pod.root.All("spec.volumes[].persistentVolumeClaim.claimName")
	return slices.ContainsFunc(set.root.All(claimTemplateNames), func(template *tree.Node) bool {
		return !slices.ContainsFunc(claims, func(claim *tree.Node) bool { return claim.Text() == template.Text()+suffix })
	})
}

func ordinalOf(pod string) int {
	ordinal, _ := strconv.Atoi(pod[strings.LastIndex(pod, "-")+1:])
	return ordinal
}
