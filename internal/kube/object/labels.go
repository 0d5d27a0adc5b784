package object

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Labels reads a map of labels.
func Labels(n *tree.Node) labels.Set {
	set := labels.Set{}
	for key, value := range n.Fields() {
		set[key] = value.Text()
	}
	return set
}

// PodLabels returns the labels of the pods in one state of a workload.
func (o *Object) PodLabels(state *tree.Node) labels.Set {
	return Labels(pods.Template(o.GroupKind(), state).Get("metadata", "labels"))
}

// Selector reads a label selector. One that is absent or malformed selects nothing.
func Selector(n *tree.Node) labels.Selector {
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

// SelectorKeys returns the labels that a selector looks at.
func SelectorKeys(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	keys := make([]string, len(requirements))
	for i := range requirements {
		keys[i] = requirements[i].Key()
	}
	return keys
}

// Relabelled returns some labels with those that a selector looks at as a new pod has them.
func Relabelled(old labels.Set, selector labels.Selector, newPod labels.Set) labels.Set {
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
