package checks

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

const missingReferenceName = "missing-reference"

func missingReference() check {
	return check{
		Rule: engine.Rule{
			Name:    missingReferenceName,
			Summary: "Advises on a Secret, ConfigMap, PVC, ServiceAccount or class that a pod needs, and that will not exist",
			Doc: "This is advice, since an operator may make the object later. But the run stops if a hook needs something that Helm creates " +
				"only after that hook.",
			Link: "https://helm.sh/docs/topics/charts_hooks/#hooks-and-the-release-lifecycle",
		},
		changes: func(r *Run, changes []*change.Change) []engine.Finding {
			claims := slices.DeleteFunc(slices.Clone(changes), func(c *change.Change) bool { return !c.Is(object.PVC) || c.Action != change.Create })
			return slices.Concat(snapshot.Map(slices.Concat(newPods(changes), claims), func(c *change.Change) (findings []engine.Finding) {
				for _, needed := range referencesOf(c) {
					if finding := r.checkReference(c, needed, changes); finding != nil && r.runs(missingReferenceName, c.Object) && !slices.Contains(findings, *finding) {
						findings = append(findings, *finding)
					}
				}
				return findings
			})...)
		},
	}
}

// reference is to an object, or to one of its keys.
type reference struct {
	engine.Ref
	key string
}

func referencesOf(c *change.Change) (references []reference) {
	add := func(apiVersion, kind string, name *tree.Node, keys ...*tree.Node) {
		if ref := (engine.Ref{APIVersion: apiVersion, Kind: kind, Namespace: c.Namespace, Name: name.Text()}); ref.Name != "" {
			references = append(references, reference{Ref: ref})
			for _, key := range keys {
				references = append(references, reference{ref, key.Text()})
			}
		}
	}
	if c.Action == change.Create {
		for _, claim := range append(c.Root.All("spec.volumeClaimTemplates[].spec"), c.Root.Get("spec")) {
			if claim.Get("volumeName") == nil {
				add("storage.k8s.io/v1", "StorageClass", claim.Get("storageClassName"))
			}
		}
	}
	if c.Is(object.PVC) {
		return references
	}
	spec := templateOf(c).Get("spec")
	add("v1", "ServiceAccount", cmp.Or(spec.Get("serviceAccountName"), spec.Get("serviceAccount")))
	add("scheduling.k8s.io/v1", "PriorityClass", spec.Get("priorityClassName"))
	var holders []*tree.Node
	for _, volume := range spec.All("volumes[]") {
		add("v1", object.PVC, volume.Get("persistentVolumeClaim", "claimName"))
		// The kubelet passes over a volume that no container mounts. The scheduler still waits for a PVC.
		if slices.ContainsFunc(slices.Concat(spec.All("containers[].volumeMounts[].name"), spec.All("initContainers[].volumeMounts[].name")), func(name *tree.Node) bool { return name.Text() == volume.Get("name").Text() }) {
			holders = append(append(holders, volume), volume.All("projected.sources[]")...)
		}
	}
	for _, container := range pods.Containers(spec) {
		holders = slices.Concat(holders, container.All("envFrom[]"), container.All("env[].valueFrom"))
	}
	for _, holder := range holders {
		for field, source := range holder.Fields() {
			kind := map[string]string{"secret": "Secret", "configMap": "ConfigMap"}[strings.TrimSuffix(strings.TrimSuffix(field, "Ref"), "Key")]
			if kind != "" && !source.Get("optional").IsTrue() {
				add("v1", kind, cmp.Or(source.Get("secretName"), source.Get("name")), slices.Concat(source.All("key"), source.All("items[].key"))...)
			}
		}
	}
	return references
}

func (n reference) isIn(state *tree.Node) bool {
	return state != nil && (n.key == "" || state.Get("type").Text() == "kubernetes.io/service-account-token" ||
		cmp.Or(state.Get("data").Key(n.key), state.Get("stringData").Key(n.key), state.Get("binaryData").Key(n.key)) != nil)
}

// checkReference returns nil for something that is there in time.
func (r *Run) checkReference(c *change.Change, needed reference, changes []*change.Change) *engine.Finding {
	id := object.IDOf(needed.Ref, "")
	if id.Is("ServiceAccount") && id.Name == "default" || id.Is("ConfigMap") && id.Name == "kube-root-ca.crt" {
		return nil
	}
	live, failure := r.Cluster.Get(needed.Ref)
	if failure != nil {
		r.NotRead("whether "+id.String()+" exists", cmp.Or(string(failure.Reason), failure.String()))
		return nil
	}
	var now *tree.Node
	if live != nil {
		now = live.Root
	}
	final, isLate := now, false
	for _, other := range changes {
		if other.Kind != id.Kind || other.Name != id.Name || other.Namespace != id.Namespace && !other.ClusterScoped || other.OnFailure != "" {
			continue
		}
		state := other.After
		if other.By == change.Hook {
			state = other.Root
		}
		if final = state; r.comesBefore(other, c) {
			now = state
		} else {
			isLate = isLate || needed.isIn(state)
		}
	}
	what := id.String()
	if needed.key != "" {
		if final == nil && now == nil || now == nil && isLate { // the object itself is told of
			return nil
		}
		what = "the key " + needed.key + " of " + what
	}
	switch {
	case c.By == change.Hook && needed.isIn(now), c.By != change.Hook && needed.isIn(final):
	case c.By == change.Hook && c.HasFixedPods() && isLate:
		if !slices.ContainsFunc(r.Hooks, func(hook *object.Object) bool {
			return hook.HasFixedPods() && r.runsBefore(hook, c.Object) && r.mayWrite(hook, needed.Ref)
		}) {
			return new(c.Finding(missingReferenceName, engine.Unfixed, "this hook needs "+what+", which Helm creates only after it; make that a hook with a lower weight, "+
				"with a patch, or switch this one off "+inValues).Stopping())
		}
	case !isLate && !r.mayBeProvided(needed):
		return new(c.Finding(missingReferenceName, engine.Advised, "it needs "+what+", which neither the chart nor the cluster has"))
	}
	return nil
}

// comesBefore reports whether a change is made before the pods of another have to start.
func (r *Run) comesBefore(first, second *change.Change) bool {
	switch {
	case second.By != change.Hook, slices.Contains(r.CRDs.Changes, first):
		return true
	case first.By != change.Hook:
		return !r.runsFirst(second.Object)
	}
	return r.runsBefore(first.Object, second.Object)
}

// runsBefore orders hooks as Helm does: by phase, weight and name. It has sorted them by kind before, which puts workloads last.
func (r *Run) runsBefore(first, second *object.Object) bool {
	rank := func(hook *object.Object) (phase, weight int) {
		weight, _ = strconv.Atoi(hook.Annotation("helm.sh/hook-weight")) // as in Helm, anything else is 0
		if r.runsFirst(hook) {
			return 0, weight
		}
		return 1, weight
	}
	phase, weight := rank(first)
	otherPhase, otherWeight := rank(second)
	return first != second && cmp.Or(phase-otherPhase, cmp.Compare(weight, otherWeight), strings.Compare(first.Name, second.Name)) <= 0
}

// mayBeProvided reports whether something else of the chart names what is needed, as a Certificate does its
// Secret, or a hook that makes it. A StorageClass need not exist where a PersistentVolume has it.
func (r *Run) mayBeProvided(needed reference) bool {
	if needed.Kind == "StorageClass" {
		volumes, _ := r.Cluster.List("v1", "PersistentVolume", "")
		hasClass := func(o *object.Object) bool {
			return o.Is("PersistentVolume") && o.Root.Get("spec", "storageClassName").Text() == needed.Name
		}
		return slices.ContainsFunc(r.Next.Resources, hasClass) || slices.ContainsFunc(volumes, func(live *object.Live) bool { return hasClass(&live.Object) })
	}
	return slices.ContainsFunc(slices.Concat(r.Next.Resources, r.Hooks), func(o *object.Object) bool {
		if o.Events != nil && o.HasFixedPods() {
			return r.mayWrite(o, needed.Ref)
		}
		return o.Is("StatefulSet") && needed.Kind == object.PVC && object.Claims(o.Root, needed.Name) ||
			o.Is("Service") && bytes.Contains(o.Root.Get("metadata", "annotations").JSON(), tree.String(needed.Name).JSON()) && needed.Kind == "Secret" && r.isOpenShift() ||
			o.Group != "" && needed.Kind == "Secret" && (o.Name == needed.Name && strings.HasSuffix(o.Kind, "Secret") || o.Root.Get("spec", "secretName").Text() == needed.Name ||
				o.Root.Get("spec", "target", "name").Text() == needed.Name)
	})
}
