package upgrade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// replace plans the object's replacement, or else returns the user's way out.
func (x *examination) replace(fault string, asNew *metav1.Status) (wayOut string, err error) {
	const byHand = "keep the old value in the chart's values, or delete the object by hand"
	obstacle, err := x.whyNotToDelete()
	switch {
	case err != nil:
		return "", err
	case obstacle != "":
		return liverules.ReplaceImmutableName + " " + obstacle + ", so " + byHand, nil
	case asNew != nil:
		return "it cannot be replaced either, as " + x.describe(asNew)[0] + "; " + byHand, nil
	case !x.runs(liverules.ReplaceImmutableName, x.o):
		return "enable the rule " + liverules.ReplaceImmutableName + " to have it replaced, or keep the old value in the chart's values", nil
	case x.changes.migratedByHook(x.o):
		return "it is left to the chart's hook", nil
	}
	x.goal = x.asSent(x.o)
	x.judgement = judgement{replacement: x.planReplacement()}
	x.tell(liverules.ReplaceImmutableName, engine.Lossy, fault+"; it is replaced"+x.whatDiffers()+x.scaleDiffers()+x.whatOthersLose(), nil)
	return "", nil
}

var replaceableKinds = append([]string{"Job", "Pod", "Service", "RoleBinding", "ClusterRoleBinding", "StorageClass", "ConfigMap", "Secret"}, selectingKinds...)

// whyNotToDelete ends a sentence about the rule, or is empty.
func (x *examination) whyNotToDelete() (string, error) {
	switch {
	case !x.o.is(replaceableKinds...):
		return "never deletes a " + x.o.Kind, nil
	case x.o.is("Job") && !isFinished(x.now):
		return "never deletes a Job that has not finished", nil
	case x.o.hasFixedPods() && len(pods.Spec(x.o.groupKind(), x.now.root).All("volumes[].ephemeral")) > 0:
		return "never deletes a pod whose claims would go with it", nil
	case x.scalingDeletesClaims():
		return "never deletes a StatefulSet that has been scaled beyond the chart's replicas, and whose claims would go with the further pods", nil
	case x.o.is("RoleBinding", "ClusterRoleBinding"):
		if binds, err := x.mayBindUser(x.now.root); binds || err != nil {
			return "never deletes a binding that may give this user their rights", err
		}
	}
	return "", nil
}

// finishedAnnotation marks a finished Job that was put back, suspended so that it does not run again.
const finishedAnnotation = "chartshim/finished.v1"

func isFinished(job *live) bool {
	return job.annotation(finishedAnnotation) != "" && job.root.Get("spec", "suspend").IsTrue() ||
		slices.ContainsFunc(job.root.All("status.conditions[]"), func(condition *tree.Node) bool {
			return slices.Contains([]string{"Complete", "Failed"}, condition.Get("type").Text()) && condition.Get("status").Text() == "True"
		})
}

func (x *examination) planReplacement() *Replacement {
	r := &Replacement{object: x.o, goal: x.goal, judged: x.now}
	if x.o.is(selectingKinds...) {
		r.offered = x.offeredLabels()
		if x.goal.Get("spec", "replicas") == nil && x.scaledByOthers() {
			r.replicas = replicasOf(x.now.root)
		}
	} else if len(x.changes.first) > 0 && !x.o.hasFixedPods() {
		// Hooks run before Helm would make it, and may need it. Helm's own write then fixes its data.
		early := x.goal.Clone()
		early.Delete("immutable")
		r.early = new(x.creation(x.o, early))
	}
	return r
}

// offeredLabels are those of the new pods that the old ones lack, and by which the next manifest selects them.
func (x *examination) offeredLabels() map[string]string {
	offered, old, updated := map[string]string{}, podLabels(x.o, x.now.root), podLabels(x.o, x.goal)
	for _, s := range x.selections(x.o.Namespace) {
		for _, key := range keysOf(s.selector) {
			if s.selector.Matches(updated) && updated.Has(key) && !old.Has(key) {
				offered[key] = updated[key]
			}
		}
	}
	return offered
}

// whatOthersLose names the managers whose fields the chart's object will lack.
func (x *examination) whatOthersLose() string {
	var others []string
	for _, entry := range x.now.managers() {
		// A workload's controller only notes a revision, and scaleDiffers tells of the scale.
		if name := entry.Get("manager").Text(); entry.Get("subresource").Text() == "" &&
			!slices.Contains([]string{helmManager, beforeFirstApply, scaleManager, "kube-controller-manager", "k3s"}, name) && !slices.Contains(others, name) {
			others = append(others, name)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "; what " + strings.Join(others, ", ") + " set in it is not carried over"
}

// whatDiffers ends the finding of a replacement.
func (x *examination) whatDiffers() string {
	switch x.o.Kind {
	case "Job":
		return ", so it runs again"
	case "Pod":
		return ", so it stops and starts anew"
	case "Service":
		return ", so it gets a new address, and new node ports unless the chart names them"
	case "RoleBinding", "ClusterRoleBinding":
		return ", so its subjects lack its rights for a moment"
	case "StorageClass":
		return "; volumes that exist stay as they are"
	case "ConfigMap", "Secret":
		return "; pods that run keep the old data until they restart"
	case "ReplicaSet":
		return "; its pods stay as they are, since a ReplicaSet rolls none"
	}
	differs := "; its pods keep running, and are then rolled"
	if x.o.Kind == "StatefulSet" {
		differs += "; its claims stay as they are, and are not resized"
		if gained := x.gainedClaimTemplates(); len(gained) > 0 {
			differs += "; each pod starts anew with an empty claim for " + strings.Join(gained, ", ") + ", but only once Helm has ended, so do not pass --wait"
		}
	}
	old, updated := podLabels(x.o, x.now.root), podLabels(x.o, x.goal)
	if x.o.Kind != "Deployment" {
		old = relabelled(old, selectorOf(x.goal.Get("spec", "selector")), updated)
	}
	for key, value := range x.replacement.offered {
		old[key] = value
	}
	var missing []string
	for _, s := range x.selections(x.o.Namespace) {
		if s.selector.Matches(updated) && !s.selector.Matches(old) && !slices.Contains(missing, s.by.String()) {
			missing = append(missing, s.by.String())
		}
	}
	if len(missing) > 0 {
		differs += "; until then, the old pods are not selected by " + strings.Join(missing, ", ")
	}
	return differs
}
