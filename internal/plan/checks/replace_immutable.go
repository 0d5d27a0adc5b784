package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules"
)

func replaceImmutable() check {
	return check{Rule: engine.Rule{
		Name:    replaceImmutableName,
		Summary: "Replaces an object that cannot be changed, and leaves its pods running",
		Doc: "The rule [replaces](upgrades.md#replacing-an-object) workloads, Jobs, Pods, Services, role bindings, StorageClasses, " +
			"ConfigMaps and Secrets, as `lossy`. It also does so for duplicates that cannot be merged.\n\n" +
			"It never deletes an unfinished Job, a workload that was scaled to 0, an object with a finalizer, a Service with hand-written " +
			"Endpoints, a binding that may give you your own permissions, or an object whose PVCs would go with it.",
		Link:  "https://kubernetes.io/docs/tasks/administer-cluster/use-cascading-deletion/#set-orphan-deletion-policy",
		OptIn: true,
	}}
}

// replace plans the object's replacement, or else returns the user's fix.
func (s *subject) replace(fault string, asNew *cluster.Rejection) (fix string) {
	const keepOld = "keep the old value " + inValues
	switch obstacle := s.whyNotToDelete(); {
	case obstacle != "":
		return replaceImmutableName + " never deletes " + obstacle + ", so " + keepOld + ", or delete the object by hand"
	case asNew != nil:
		return "it cannot be replaced either, as " + s.describe(asNew)[0] + "; " + keepOld + ", or delete the object by hand"
	case !s.runs(replaceImmutableName, s.o):
		return rules.Enabling(replaceImmutableName) + " to have it replaced, or " + keepOld
	case s.leftToHook(s.o):
		return "it is left to the chart's hook"
	}
	s.startOver()
	r := &change.Replacement{Goal: s.sent()}
	if s.o.SelectsPods() {
		r.Offered = s.offeredLabels()
		if s.o.Root.Get("spec", "replicas") == nil && s.scaledUpByOthers() {
			r.Replicas = object.Replicas(s.live.Root)
		}
	} else if len(s.pending.first) > 0 && !s.o.HasFixedPods() {
		// Hooks run before Helm would make it, and may need it. Helm's own write then fixes its data.
		early := s.sent().Clone()
		early.Delete("immutable")
		r.Early = new(s.creation(s.o.Located(), early))
	}
	// It comes after the render: a template may look the object up, to keep a password.
	s.done, s.decision.Ops = true, []change.Op{{
		Phase: change.AfterRender, Rule: replaceImmutableName, Ref: s.o.Located(), Verb: "replace", Past: "deleted", What: s.o.String(),
		Requires: []change.Precondition{change.Unchanged(s.o.Located(), s.live)}, Replacement: r,
	}}
	s.tell(replaceImmutableName, engine.Lossy, fault+"; it is replaced"+s.whatDiffers(r)+s.whatOthersLose())
	return ""
}

// whyNotToDelete names the kind of object that the subject is, if something that depends on it would not survive.
func (s *subject) whyNotToDelete() string {
	// A controller takes these off by itself.
	finalizers := slices.DeleteFunc(s.live.Root.Get("metadata", "finalizers").Texts(), func(name string) bool {
		return name == "service.kubernetes.io/load-balancer-cleanup" || name == "batch.kubernetes.io/job-tracking"
	})
	switch {
	case !s.o.SelectsPods() && !s.o.Is("Job", "Pod", "Service", "RoleBinding", "ClusterRoleBinding", "StorageClass", "ConfigMap", "Secret"):
		return "a " + s.o.Kind
	case len(finalizers) > 0:
		return "an object that the finalizer " + finalizers[0] + " may leave half deleted"
	case s.o.Is("Job") && !s.live.IsFinished():
		return "a Job that has not finished"
	case s.o.HasFixedPods() && len(pods.Spec(s.o.GroupKind(), s.live.Root).All("volumes[].ephemeral")) > 0:
		return "a pod whose PVCs would go with it"
	case s.o.SelectsPods() && object.Replicas(s.live.Root) == 0 && object.Replicas(s.o.Root) > 0 && s.chartKeepsReplicas():
		return "a workload that has been scaled to 0, and would start again"
	case s.o.Is("StatefulSet") && s.scaledUpByOthers() && len(object.ClaimTemplates(s.o.Root)) > 0 && object.DeletesPVCs(s.o.Root, "whenScaled"):
		return "a StatefulSet that has been scaled beyond the chart's replicas, and whose PVCs would go with the further pods"
	case s.o.Is("Service") && s.mayHaveOwnEndpoints():
		return "a Service whose Endpoints were written by hand, and would go with it"
	case s.o.Is("RoleBinding", "ClusterRoleBinding") && s.mayBindUser(s.live.Root):
		return "a binding that may give this user their permissions"
	}
	return ""
}

func (s *subject) mayHaveOwnEndpoints() bool {
	if s.live.Root.Get("spec", "selector").Len() > 0 {
		return false
	}
	ref := engine.Ref{APIVersion: "v1", Kind: "Endpoints", Namespace: s.o.Namespace, Name: s.o.Name}
	endpoints, failure := s.Cluster.Get(ref)
	return failure != nil || endpoints != nil && s.Next.Get(object.IDOf(ref, "")) == nil
}

func (s *subject) chartKeepsReplicas() bool {
	updated, old := s.o.Root.Get("spec", "replicas"), s.stored().Get("spec", "replicas")
	return updated == nil || old == nil || tree.Equal(updated, old)
}

// scaledUpByOthers reports whether the workload has more pods than its replacement will start with,
// though the chart has not lowered their number.
func (s *subject) scaledUpByOthers() bool {
	return object.Replicas(s.live.Root) > object.Replicas(s.o.Root) && s.chartKeepsReplicas()
}

// offeredLabels are those of the new pods that the old ones lack, and by which the next manifest selects them.
func (s *subject) offeredLabels() map[string]string {
	offered, old, updated := map[string]string{}, s.o.PodLabels(s.live.Root), s.o.PodLabels(s.sent())
	for _, selection := range s.selections() {
		for _, key := range object.SelectorKeys(selection.selector) {
			if selection.selector.Matches(updated) && updated.Has(key) && !old.Has(key) {
				offered[key] = updated[key]
			}
		}
	}
	return offered
}

// whatOthersLose names the managers whose fields the chart's object will lack.
func (s *subject) whatOthersLose() string {
	var others []string
	for _, m := range s.live.Managers() {
		// whatDiffers tells of the scale.
		if m.Subresource() == "" && m.IsOther() && !m.IsController() && m.Name() != object.OwnManager && !slices.Contains(others, m.Name()) {
			others = append(others, m.Name())
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "; what " + strings.Join(others, ", ") + " set in it is not carried over"
}

// whatDiffers ends the finding of a replacement.
func (s *subject) whatDiffers(r *change.Replacement) string {
	var differs string
	switch s.o.Kind {
	case "Job":
		return ", so it runs again"
	case "Pod":
		return ", so it stops and starts anew"
	case "Service":
		return ", so it gets a new address, and new node ports unless the chart names them"
	case "RoleBinding", "ClusterRoleBinding":
		return ", so its subjects lack its permissions for a moment"
	case "StorageClass":
		return "; volumes that exist stay as they are"
	case "ConfigMap", "Secret":
		return "; pods that run keep the old data until they restart"
	case "ReplicaSet":
		differs = "; its pods stay as they are, since a ReplicaSet rolls none"
	default:
		differs = "; its pods keep running, and are then rolled" + s.howPVCsDiffer() + s.whoMissesOldPods(r)
	}
	if s.scaledUpByOthers() {
		differs += fmt.Sprintf("; it has been scaled to %d, and drops to %d", object.Replicas(s.live.Root), object.Replicas(s.o.Root))
	}
	if r.Replicas > 0 {
		differs += " until Helm has ended"
	}
	return differs
}

func (s *subject) howPVCsDiffer() string {
	if !s.o.Is("StatefulSet") {
		return ""
	}
	differs, had := "; its PVCs stay as they are, and are not resized", object.ClaimTemplates(s.live.Root)
	if gained := slices.DeleteFunc(object.ClaimTemplates(s.o.Root), func(name string) bool { return slices.Contains(had, name) }); len(gained) > 0 {
		differs += "; each pod starts anew with an empty PVC for " + strings.Join(gained, ", ") + ", but only once Helm has ended, so do not pass --wait"
	}
	return differs
}

func (s *subject) whoMissesOldPods(r *change.Replacement) string {
	old, updated := s.o.PodLabels(s.live.Root), s.o.PodLabels(s.sent())
	if s.o.Kind != "Deployment" {
		old = object.Relabelled(old, object.Selector(s.sent().Get("spec", "selector")), updated)
	}
	maps.Copy(old, r.Offered)
	var missing []string
	for _, selection := range s.selections() {
		if by := selection.by.String(); selection.selector.Matches(updated) && !selection.selector.Matches(old) && !slices.Contains(missing, by) {
			missing = append(missing, by)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "; until then, the old pods are not selected by " + strings.Join(missing, ", ")
}
