package checks

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/kube/rbac"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// These are for the checks that ask about the pods which a run starts.

// newPods picks the changes after which a controller, or Helm for a hook, makes pods of a template that is not live yet.
func newPods(changes []*change.Change) []*change.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change.Change) bool {
		switch {
		case !pods.IsWorkload(c.GroupKind()) || c.Is("PodTemplate") || c.OnFailure != "" || c.By == change.Cluster:
			return true
		case c.By == change.Hook:
			return false
		case c.After == nil || c.SelectsPods() && object.Replicas(c.After) == 0:
			return true
		}
		return c.Action == change.Update && c.Before != nil && object.Replicas(c.Before.Root) > 0 && tree.Equal(templateOf(c), pods.Template(c.GroupKind(), c.Before.Root))
	})
}

func templateOf(c *change.Change) *tree.Node {
	return pods.Template(c.GroupKind(), cmp.Or(c.After, c.Root))
}

func accountOf(namespace string, spec *tree.Node) rbac.Account {
	return rbac.Account{Namespace: namespace, Name: cmp.Or(spec.Get("serviceAccountName").Text(), spec.Get("serviceAccount").Text(), "default")}
}

// podOf returns the pod that a workload's controller would make. Policies tell that from a bare pod by its owner.
func podOf(workload *object.Object, template *tree.Node) *tree.Node {
	template = template.Clone()
	pod, spec := typeMeta(engine.Ref{APIVersion: "v1", Kind: "Pod"}), cmp.Or(template.Get("spec"), tree.Map())
	name := cmp.Or(workload.Name, "chartshim")
	metadata := pod.Ensure("metadata")
	metadata.Set("generateName", tree.String(strings.TrimRight(name[:min(len(name), 50)], ".-")+"-"))
	for _, key := range []string{"labels", "annotations"} {
		if marks := template.Get("metadata", key); marks.Len() > 0 {
			metadata.Set(key, marks)
		}
	}
	if !workload.Is("Pod") {
		owner := typeMeta(cmp.Or(map[string]engine.Ref{"Deployment": {APIVersion: "apps/v1", Kind: "ReplicaSet"}, "CronJob": {APIVersion: "batch/v1", Kind: "Job"}}[workload.Kind], workload.Ref))
		owner.Put(tree.F("name", tree.String(name)), tree.F("uid", tree.String("00000000-0000-0000-0000-000000000000")), tree.F("controller", tree.Bool(true)))
		metadata.Set("ownerReferences", tree.List(owner))
	}
	for _, claim := range object.ClaimTemplates(workload.Root) {
		volumes := slices.DeleteFunc(spec.Get("volumes").Items(), func(volume *tree.Node) bool { return volume.Get("name").Text() == claim })
		source := tree.Map(tree.F("claimName", tree.String(claim+"-"+name+"-0")))
		spec.Set("volumes", tree.List(append(volumes, tree.Map(tree.F("name", tree.String(claim)), tree.F("persistentVolumeClaim", source)))...))
	}
	pod.Set("spec", spec)
	return pod
}

// tryPod returns what admission has against a pod. A ServiceAccount or a PriorityClass that is missing is
// left out: it may come with the run, and else missing-reference tells of it.
func (r *Run) tryPod(namespace string, pod *tree.Node) *cluster.Rejection {
	rejection, spec := r.Cluster.Read(request(cluster.Create, engine.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace}, pod)).Rejection, pod.Get("spec")
	if rejection.Says("error looking up service account") && spec.Delete("serviceAccountName", "serviceAccount") || rejection.Says("no PriorityClass with name") && spec.Delete("priorityClassName") {
		return r.tryPod(namespace, pod)
	}
	return rejection
}

// needsPods says why a run must not go on if a change's new pods never start, or is empty.
func (r *Run) needsPods(c *change.Change, all []*change.Change) string {
	isOld := func(old *change.Change) bool {
		return old.Action == change.Delete && old.OnFailure == "" && old.SelectsPods() && old.Before != nil && old.Namespace == c.Namespace && succeeds(c.Object, old.Before)
	}
	switch {
	case c.RestartsPods && stopsPodsFirst(c), c.Action == change.Create && c.By != change.Hook && slices.ContainsFunc(all, isOld):
		return "the running pods would be taken down first"
	case c.By == change.Hook && c.HasFixedPods(), r.Waits && c.SelectsPods():
		return "Helm would wait for them in vain"
	}
	return ""
}

// stopsPodsFirst reports whether a rollout ends an old pod before a new one is ready.
func stopsPodsFirst(c *change.Change) bool {
	scaled := func(n *tree.Node, fallback string, total int, roundUp bool) int {
		value, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(cmp.Or(n.Text(), fallback))), total, roundUp) // the server has accepted it
		return value
	}
	spec := c.After.Get("spec")
	switch {
	case c.Is("Deployment") && spec.Get("strategy", "type").Text() != "Recreate":
		rolling, replicas := spec.Get("strategy", "rollingUpdate"), object.Replicas(c.After)
		return scaled(rolling.Get("maxUnavailable"), "25%", replicas, false) > 0 || scaled(rolling.Get("maxSurge"), "25%", replicas, true) == 0
	case c.Is("DaemonSet"):
		return scaled(spec.Get("updateStrategy", "rollingUpdate", "maxSurge"), "0", 1, true) == 0
	}
	partition, _ := spec.Get("updateStrategy", "rollingUpdate", "partition").Int()
	return int(partition) < object.Replicas(c.After)
}
