package checks

import (
	"bytes"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// selection is one way in which an object picks pods.
type selection struct {
	by       *object.Object
	selector labels.Selector
}

// selections returns how the next manifest picks the subject's pods.
func (s *subject) selections() (found []selection) {
	for _, o := range s.Next.Resources {
		found = append(found, selectionsBy(o, s.o.Namespace)...)
	}
	return found
}

// liveSelections returns how objects outside the release do, and the kinds that could not be listed.
func (s *subject) liveSelections() (found []selection, unread []string) {
	for _, kind := range [][2]string{
		{"v1", "Service"}, {"policy/v1", "PodDisruptionBudget"}, {"networking.k8s.io/v1", "NetworkPolicy"}, {"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"},
		{"apps/v1", "DaemonSet"}, {"monitoring.coreos.com/v1", "PodMonitor"}, {"cilium.io/v2", "CiliumNetworkPolicy"},
	} {
		lives, failure := s.Cluster.List(kind[0], kind[1], s.o.Namespace)
		if failure != nil {
			unread = append(unread, kind[1])
		}
		if kind[1] == "NetworkPolicy" { // of another namespace, whose peers may be here
			everywhere, _ := s.Cluster.List(kind[0], kind[1], "")
			lives = slices.Concat(lives, slices.DeleteFunc(slices.Clone(everywhere), func(policy *object.Live) bool {
				return !bytes.Contains(policy.JSON, []byte("namespaceSelector"))
			}))
		}
		for _, live := range lives {
			if s.Stored.Get(live.ID) == nil && s.Next.Get(live.ID) == nil {
				found = append(found, selectionsBy(&live.Object, s.o.Namespace)...)
			}
		}
	}
	return found, unread
}

// selectionsBy returns how an object picks pods of a namespace, but for a workload's own
// selector: a controller goes by its pods' owners.
func selectionsBy(o *object.Object, namespace string) (found []selection) {
	spec := o.Root.Get("spec")
	switch {
	case o.Is(object.CRD):
		return nil
	case o.Is("Service") && o.Namespace == namespace && spec.Get("selector").Len() > 0:
		found = append(found, selection{o, object.Labels(spec.Get("selector")).AsSelector()})
	case o.Namespace == namespace && (o.Is("PodDisruptionBudget") || o.Kind == "PodMonitor"):
		found = append(found, selection{o, object.Selector(spec.Get("selector"))})
	}
	// These can reach into other namespaces: a policy's peers, affinities and spread constraints.
	spec.Walk(func(n *tree.Node) {
		for _, key := range [...]string{"podSelector", "labelSelector", "endpointSelector"} {
			if selector := n.Get(key); selector.IsMap() {
				found = append(found, selection{o, object.Selector(selector)})
			}
		}
	})
	return found
}

// selectsOtherwise names what would select otherwise than the chart meant, if the
// workload's selector were kept and its pods' labels final. It is empty if nothing would.
func (s *subject) selectsOtherwise(selections []selection, kept labels.Selector, meant, final labels.Set) string {
	differs := func(selector labels.Selector) bool { return selector.Matches(meant) != selector.Matches(final) }
	for _, selection := range selections {
		if differs(selection.selector) {
			return fmt.Sprintf("with the live selector's labels, %s would not select the pods as the chart means", selection.by)
		}
	}
	for _, other := range s.Next.Resources {
		if other.ID == s.o.ID || other.Namespace != s.o.Namespace || !pods.IsWorkload(other.GroupKind()) {
			continue
		}
		// An autoscaler counts every pod that its workload's selector matches.
		theirPods, stated := other.PodLabels(other.Root), object.Selector(s.sent().Get("spec", "selector"))
		if scaler := s.autoscalerOf(s.o); scaler != nil && kept.Matches(theirPods) != stated.Matches(theirPods) {
			return fmt.Sprintf("with the live selector, %s would not count the pods of %s as the chart means", scaler, other)
		}
		live := s.Live(other)
		if scaler := s.autoscalerOf(other); scaler != nil &&
			(differs(object.Selector(other.Root.Get("spec", "selector"))) || live != nil && differs(object.Selector(live.Root.Get("spec", "selector")))) {
			return fmt.Sprintf("with the live selector's labels, %s would not count these pods as the chart means", scaler)
		}
	}
	return ""
}

// autoscalerOf returns an object of the next manifest that scales a workload, or nil.
func (r *Run) autoscalerOf(workload *object.Object) *object.Object {
	for _, o := range r.Next.Resources {
		for _, key := range []string{"scaleTargetRef", "targetRef"} {
			target := o.Root.Get("spec", key)
			if o.Namespace == workload.Namespace && target.Get("name").Text() == workload.Name && slices.Contains([]string{workload.Kind, ""}, target.Get("kind").Text()) {
				return o
			}
		}
	}
	return nil
}
