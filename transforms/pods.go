package transforms

import "github.com/chartshim/chartshim/internal/tree"

type groupKind struct{ group, kind string }

const templateSpec = "spec.template.spec"

// workloadPodSpec is where each built-in workload holds its pod spec.
var workloadPodSpec = map[groupKind]string{
	{"", "Pod"}:                   "spec",
	{"", "PodTemplate"}:           "template.spec",
	{"", "ReplicationController"}: templateSpec,
	{"apps", "Deployment"}:        templateSpec,
	{"apps", "DaemonSet"}:         templateSpec,
	{"apps", "ReplicaSet"}:        templateSpec,
	{"apps", "StatefulSet"}:       templateSpec,
	{"extensions", "Deployment"}:  templateSpec,
	{"extensions", "DaemonSet"}:   templateSpec,
	{"extensions", "ReplicaSet"}:  templateSpec,
	{"batch", "Job"}:              templateSpec,
	{"batch", "CronJob"}:          "spec.jobTemplate.spec.template.spec",
}

// podSpec returns a built-in workload's pod spec, or nil.
func (o *object) podSpec() *tree.Node {
	if path, ok := workloadPodSpec[o.groupKind()]; ok {
		if specs := o.root().All(path); len(specs) > 0 {
			return specs[0]
		}
	}
	return nil
}

// containers returns a pod spec's containers of every kind.
func containers(podSpec *tree.Node) []*tree.Node {
	var all []*tree.Node
	for _, path := range []string{"initContainers[]", "containers[]", "ephemeralContainers[]"} {
		all = append(all, podSpec.All(path)...)
	}
	return all
}
