package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// dependent is a ReplicaSet, pod or ControllerRevision of a workload that is replaced.
type dependent struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Labels are those that it had.
	Labels map[string]string `json:"labels"`
	// Indirect marks a ReplicaSet's pod, which keeps its owner.
	Indirect bool `json:"indirect,omitempty"`
}

func (d dependent) in(namespace string) engine.Ref {
	return engine.Ref{APIVersion: d.APIVersion, Kind: d.Kind, Namespace: namespace, Name: d.Name}
}

// mayStayBehind is for a user who may not touch a ControllerRevision, as with the
// roles edit and admin. It is only history, and the new workload does without it.
func (d dependent) mayStayBehind(err error) bool {
	return d.Kind == "ControllerRevision" && apierrors.IsForbidden(err)
}

// dependentsOf finds what a workload controls.
func (e *Executor) dependentsOf(ctx context.Context, workload *object.Live) ([]dependent, error) {
	pod := dependent{APIVersion: "v1", Kind: "Pod", Indirect: workload.Kind == "Deployment"}
	kinds := map[string][]dependent{
		"Deployment":  {{APIVersion: "apps/v1", Kind: "ReplicaSet"}, pod},
		"StatefulSet": {{APIVersion: "apps/v1", Kind: "ControllerRevision"}, pod},
		"DaemonSet":   {{APIVersion: "apps/v1", Kind: "ControllerRevision"}, pod},
		"ReplicaSet":  {pod},
	}[workload.Kind]

	var found []dependent
	owners := []string{workload.UID()}
	for _, d := range kinds {
		// A Deployment's pods lack the labels that an earlier replacement gave their ReplicaSet.
		selector := object.Selector(workload.Root.Get("spec", "selector")).String()
		if d.Indirect {
			selector = "pod-template-hash"
		}
		items, err := e.list(ctx, cluster.Request{Verb: cluster.ListMetadata, Ref: d.in(workload.Namespace), Selector: selector})
		if err != nil && !d.mayStayBehind(err) {
			return nil, err
		}
		for _, item := range items {
			if slices.Contains(owners, item.Controller()) {
				d.Name, d.Labels = item.Name, object.Labels(item.Root.Get("metadata", "labels"))
				found, owners = append(found, d), append(owners, item.UID())
			}
		}
	}
	return found, nil
}

// templateGenerationLabel would make an old pod look up to date to a new DaemonSet, whose
// generations start again at 1. Without it, the controller goes by the template's hash.
const templateGenerationLabel = "pod-template-generation"

// offerDependents labels the saved dependents so that a workload's selector takes them in.
// It starts from the labels that they had, and so also undoes an earlier offer.
func (e *Executor) offerDependents(ctx context.Context, saved *replaced, workload *tree.Node, offered map[string]string) error {
	selector, newPod := object.Selector(workload.Get("spec", "selector")), object.Labels(workload.Get("spec", "template", "metadata", "labels"))
	for _, d := range saved.Dependents {
		want := labels.Set(maps.Clone(d.Labels))
		if !d.Indirect {
			want = object.Relabelled(want, selector, newPod)
		}
		if d.Kind == "Pod" {
			want = labels.Merge(offered, want)
		}
		if saved.Kind == "DaemonSet" {
			delete(want, templateGenerationLabel)
		}
		err := e.guarded(ctx, nil, d.in(saved.Namespace), func(live *object.Live) error {
			// One that a workload has taken in would be let go by it.
			if live == nil || !e.trial && !d.Indirect && live.Controller() != "" {
				return nil
			}
			patch := labelPatch(object.Labels(live.Root.Get("metadata", "labels")), want, append(object.SelectorKeys(selector), templateGenerationLabel))
			if patch.Len() == 0 {
				return nil
			}
			body := tree.Map(tree.F("metadata", tree.Map(append(versionOf(live), tree.F("labels", patch))...)))
			_, err := e.send(ctx, cluster.Request{Verb: cluster.MergePatch, Ref: live.Ref, Body: string(body.JSON())})
			return err
		})
		if err != nil && !apierrors.IsNotFound(err) && !d.mayStayBehind(err) {
			return fmt.Errorf("label %s/%s: %w", d.Kind, d.Name, err)
		}
	}
	return nil
}

// labelPatch sets the labels that are wanted, and of the others removes only some.
func labelPatch(has, want labels.Set, removable []string) *tree.Node {
	patch := tree.Map()
	for key, value := range want {
		if had, ok := has[key]; !ok || had != value {
			patch.Set(key, tree.String(value))
		}
	}
	for _, key := range removable {
		if has.Has(key) && !want.Has(key) {
			patch.Set(key, tree.Null())
		}
	}
	return patch
}
