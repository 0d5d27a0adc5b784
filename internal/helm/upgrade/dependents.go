package upgrade

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/kube/cluster"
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

func (d dependent) object(namespace string) *object {
	return &object{ID: ID{Kind: d.Kind, Namespace: namespace, Name: d.Name}, apiVersion: d.APIVersion}
}

// mayStayBehind is for a user who may not touch a ControllerRevision, as with the
// roles edit and admin. It is only history, and the new workload does without it.
func (d dependent) mayStayBehind(err error) bool {
	return d.Kind == "ControllerRevision" && apierrors.IsForbidden(err)
}

// dependentsOf finds what a workload controls.
func (w *Writer) dependentsOf(ctx context.Context, o *object, now *live) ([]dependent, error) {
	pod := dependent{APIVersion: "v1", Kind: "Pod", Indirect: o.Kind == "Deployment"}
	kinds := map[string][]dependent{
		"Deployment":  {{APIVersion: "apps/v1", Kind: "ReplicaSet"}, pod},
		"StatefulSet": {{APIVersion: "apps/v1", Kind: "ControllerRevision"}, pod},
		"DaemonSet":   {{APIVersion: "apps/v1", Kind: "ControllerRevision"}, pod},
		"ReplicaSet":  {pod},
	}[o.Kind]
	var found []dependent
	owners := []string{now.uid()}
	for _, d := range kinds {
		resource, err := w.Client.Locate(ctx, d.APIVersion, d.Kind)
		if err != nil || resource == nil {
			return nil, fmt.Errorf("find the kind %s: %w", d.Kind, err)
		}
		// A Deployment's pods lack the labels that an earlier replacement gave their ReplicaSet.
		selector := selectorOf(now.root.Get("spec", "selector")).String()
		if d.Indirect {
			selector = "pod-template-hash"
		}
		items, err := w.Client.List(ctx, resource.Path(o.Namespace, ""), selector)
		if err != nil && !d.mayStayBehind(err) {
			return nil, err
		}
		for _, text := range items {
			item, err := parseLive(ID{Kind: d.Kind}, text)
			if err != nil {
				return nil, err
			}
			if slices.Contains(owners, item.controller()) {
				d.Name, d.Labels = item.root.Get("metadata", "name").Text(), labelsOf(item.root.Get("metadata", "labels"))
				found, owners = append(found, d), append(owners, item.uid())
			}
		}
	}
	return found, nil
}

// relabelled returns some labels with those that a selector looks at as a new pod has them.
func relabelled(old labels.Set, selector labels.Selector, newPod labels.Set) labels.Set {
	updated := maps.Clone(old)
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if key := requirement.Key(); !requirement.Matches(old) {
			if delete(updated, key); newPod.Has(key) {
				updated[key] = newPod[key]
			}
		}
	}
	return updated
}

// templateGenerationLabel would make an old pod look up to date to a new DaemonSet, whose
// generations start again at 1. Without it, the controller goes by the template's hash.
const templateGenerationLabel = "pod-template-generation"

// offerDependents labels the saved dependents so that a workload's selector takes them in.
// It starts from the labels that they had, and so also undoes an earlier offer.
func (w *Writer) offerDependents(ctx context.Context, saved *replaced, workload *tree.Node, offered map[string]string) error {
	selector, newPod := selectorOf(workload.Get("spec", "selector")), podLabels(saved.object(), workload)
	for _, d := range saved.Dependents {
		o := d.object(saved.Namespace)
		now, err := readLive(ctx, w.Client, o)
		if err != nil {
			return err
		}
		// One that a workload has taken in would be let go by it.
		if now == nil || !w.trial && !d.Indirect && now.controller() != "" {
			continue
		}
		want := labels.Set(maps.Clone(d.Labels))
		if !d.Indirect {
			want = relabelled(want, selector, newPod)
		}
		if d.Kind == "Pod" {
			want = labels.Merge(offered, want)
		}
		if saved.Kind == "DaemonSet" {
			delete(want, templateGenerationLabel)
		}
		patch, has := tree.Map(), labelsOf(now.root.Get("metadata", "labels"))
		for key, value := range want {
			if had, ok := has[key]; !ok || had != value {
				patch.Set(key, tree.String(value))
			}
		}
		for _, key := range append(keysOf(selector), templateGenerationLabel) {
			if has.Has(key) && !want.Has(key) {
				patch.Set(key, tree.Null())
			}
		}
		if patch.Len() == 0 {
			continue
		}
		body := tree.Map(tree.F("metadata", tree.Map(tree.F("labels", patch)))).JSON()
		if _, err := w.send(ctx, o, o.dryRun(mergePatch, body).request); err != nil && !apierrors.IsNotFound(err) && !d.mayStayBehind(err) {
			return fmt.Errorf("label %s: %w", o, err)
		}
	}
	return nil
}

func deletion(o *object) func(*cluster.Resource) cluster.Request {
	return func(resource *cluster.Resource) cluster.Request {
		return cluster.Request{Method: http.MethodDelete, Path: resource.Path(o.Namespace, o.Name)}
	}
}
