// Package pods knows where built-in workloads hold their pods.
package pods

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const templateSpec = "spec.template.spec"

// workloadPodSpec is where each built-in workload holds its pod spec.
var workloadPodSpec = map[lifecycle.GroupKind]string{
	{Group: "", Kind: "Pod"}:                   "spec",
	{Group: "", Kind: "PodTemplate"}:           "template.spec",
	{Group: "", Kind: "ReplicationController"}: templateSpec,
	{Group: "apps", Kind: "Deployment"}:        templateSpec,
	{Group: "apps", Kind: "DaemonSet"}:         templateSpec,
	{Group: "apps", Kind: "ReplicaSet"}:        templateSpec,
	{Group: "apps", Kind: "StatefulSet"}:       templateSpec,
	{Group: "extensions", Kind: "Deployment"}:  templateSpec,
	{Group: "extensions", Kind: "DaemonSet"}:   templateSpec,
	{Group: "extensions", Kind: "ReplicaSet"}:  templateSpec,
	{Group: "batch", Kind: "Job"}:              templateSpec,
	{Group: "batch", Kind: "CronJob"}:          "spec.jobTemplate.spec.template.spec",
}

// IsWorkload reports whether a kind is a built-in one that holds a pod spec.
func IsWorkload(kind lifecycle.GroupKind) bool { return workloadPodSpec[kind] != "" }

// SpecPath returns the keys under which a built-in workload holds its pod spec, or nil.
func SpecPath(kind lifecycle.GroupKind) []string {
	if path := workloadPodSpec[kind]; path != "" {
		return strings.Split(path, ".")
	}
	return nil
}

// Template returns what holds the metadata and the spec of a built-in workload's pods, or nil.
func Template(kind lifecycle.GroupKind, root *tree.Node) *tree.Node {
	path, isWorkload := strings.CutSuffix(workloadPodSpec[kind], "spec")
	if !isWorkload {
		return nil
	}
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		root = root.Get(key)
	}
	return root
}

// Spec returns the pod spec of a built-in workload, or nil.
func Spec(kind lifecycle.GroupKind, root *tree.Node) *tree.Node {
	return Template(kind, root).Get("spec")
}

// ContainerLists are the fields of a pod spec that hold containers.
var ContainerLists = [...]string{"initContainers", "containers", "ephemeralContainers"}

// Containers returns a pod spec's containers of every kind.
func Containers(podSpec *tree.Node) []*tree.Node {
	var all []*tree.Node
	for _, key := range ContainerLists {
		all = append(all, podSpec.Get(key).All("[]")...)
	}
	return all
}

// OfContainer places something in a message. It cuts a name that no server would
// take, since many findings may repeat it.
func OfContainer(name string) string {
	if name == "" {
		return " of a container with no name"
	}
	return fmt.Sprintf(" of container %.253q", name)
}
