package upgrade

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func labelsOf(n *tree.Node) labels.Set {
	set := labels.Set{}
	for key, value := range n.Fields() {
		set[key] = value.Text()
	}
	return set
}

// selectorOf reads a label selector. One that is absent or malformed selects nothing.
func selectorOf(n *tree.Node) labels.Selector {
	var written metav1.LabelSelector
	if n == nil || json.Unmarshal(n.JSON(), &written) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

func keysOf(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	keys := make([]string, len(requirements))
	for i := range requirements {
		keys[i] = requirements[i].Key()
	}
	return keys
}

// podLabels returns the labels of a workload's pods.
func podLabels(o *object, root *tree.Node) labels.Set {
	return labelsOf(pods.Template(o.groupKind(), root).Get("metadata", "labels"))
}

// selection is one way in which an object picks pods.
type selection struct {
	by       *object
	selector labels.Selector
}

// selections returns how the next manifest picks pods of a namespace, but for the
// workloads' own selectors: a controller goes by its pods' owners.
func (p *planner) selections(namespace string) []selection {
	var found []selection
	for _, o := range p.after.inOrder {
		spec := o.root.Get("spec")
		switch {
		case o.is("Service") && o.Namespace == namespace && spec.Get("selector").Len() > 0:
			found = append(found, selection{o, labelsOf(spec.Get("selector")).AsSelector()})
		case o.Namespace == namespace && (o.is("PodDisruptionBudget") || o.Kind == "PodMonitor"):
			found = append(found, selection{o, selectorOf(spec.Get("selector"))})
		}
		// These can reach into other namespaces: a policy's peers, affinities and spread constraints.
		if !o.is(kindCRD) {
			spec.Walk(func(n *tree.Node) {
				for _, key := range [...]string{"podSelector", "labelSelector", "endpointSelector"} {
					if selector := n.Get(key); selector.IsMap() {
						found = append(found, selection{o, selectorOf(selector)})
					}
				}
			})
		}
	}
	return found
}

// autoscalerOf returns an object of the next manifest that scales a workload, or nil.
func (p *planner) autoscalerOf(workload *object) *object {
	i := slices.IndexFunc(p.after.inOrder, func(o *object) bool {
		return o.Namespace == workload.Namespace && slices.ContainsFunc([]string{"scaleTargetRef", "targetRef"}, func(key string) bool {
			target := o.root.Get("spec", key)
			return target.Get("name").Text() == workload.Name && slices.Contains([]string{workload.Kind, ""}, target.Get("kind").Text())
		})
	})
	if i < 0 {
		return nil
	}
	return p.after.inOrder[i]
}
