// Package pods knows where built-in workloads hold their pods.
package pods

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// templatePath is where a built-in workload holds the metadata and the spec of its pods.
func templatePath(kind lifecycle.GroupKind) (keys []string, isWorkload bool) {
	switch kind.Kind {
	case "Pod":
		return nil, kind.Group == ""
	case "PodTemplate":
		return inPodTemplate, kind.Group == ""
	case "ReplicationController":
		return inController, kind.Group == ""
	case "Deployment", "DaemonSet", "ReplicaSet":
		return inController, kind.Group == "apps" || kind.Group == "extensions"
	case "StatefulSet":
		return inController, kind.Group == "apps"
	case "Job":
		return inController, kind.Group == "batch"
	case "CronJob":
		return inCronJob, kind.Group == "batch"
	}
	return nil, false
}

var inPodTemplate, inController, inCronJob = []string{"template"}, []string{"spec", "template"}, []string{"spec", "jobTemplate", "spec", "template"}

// IsWorkload reports whether a kind is a built-in one that holds a pod spec.
func IsWorkload(kind lifecycle.GroupKind) bool {
	_, is := templatePath(kind)
	return is
}

// SpecPath returns the keys under which a built-in workload holds its pod spec, or nil.
func SpecPath(kind lifecycle.GroupKind) []string {
	if keys, is := templatePath(kind); is {
		return slices.Concat(keys, []string{"spec"})
	}
	return nil
}

// Template returns what holds the metadata and the spec of a built-in workload's pods, or nil.
func Template(kind lifecycle.GroupKind, root *tree.Node) *tree.Node {
	if keys, is := templatePath(kind); is {
		return root.Get(keys...)
	}
	return nil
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
