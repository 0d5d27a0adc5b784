package transforms

import (
	"iter"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

type groupKind struct{ group, kind string }

const (
	daskGroup          = "kubernetes.dask.org"
	kubeflowSparkGroup = "sparkoperator.k8s.io"
	apacheSparkGroup   = "spark.apache.org"

	templateSpec = "spec.template.spec"
)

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

// operatorPodSpecs is where the resources of known operators hold pod specs.
var operatorPodSpecs = map[groupKind][]string{
	{daskGroup, "DaskCluster"}:     {"spec.scheduler.spec", "spec.worker.spec"},
	{daskGroup, "DaskWorkerGroup"}: {"spec.worker.spec"},
	{daskGroup, "DaskJob"}:         {"spec.job.spec", "spec.cluster.spec.scheduler.spec", "spec.cluster.spec.worker.spec"},

	{kubeflowSparkGroup, "SparkApplication"}:          {"spec.driver.template.spec", "spec.executor.template.spec"},
	{kubeflowSparkGroup, "ScheduledSparkApplication"}: {"spec.template.driver.template.spec", "spec.template.executor.template.spec"},

	{apacheSparkGroup, "SparkApplication"}: {"spec.driverSpec.podTemplateSpec.spec", "spec.executorSpec.podTemplateSpec.spec"},
	{apacheSparkGroup, "SparkCluster"}:     {"spec.masterSpec.statefulSetSpec.template.spec", "spec.workerSpec.statefulSetSpec.template.spec"},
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

// podSpecs returns every pod spec of o, once: a workload's, a known operator's,
// and those that the options locate.
func (p *pass) podSpecs(o *object) []*tree.Node {
	var specs []*tree.Node
	kind := o.groupKind()
	if path, ok := workloadPodSpec[kind]; ok {
		specs = o.root().All(path)
	}
	for _, path := range operatorPodSpecs[kind] {
		specs = append(specs, o.root().All(path)...)
	}
	for _, own := range p.options.PodSpecs {
		if own.Kind == o.kind && p.isInGroup(o, own.Group) {
			specs = appendNew(specs, o.root().All(own.Path))
		}
	}
	return specs
}

// isInGroup reports whether o is in a group as it was given, or once it is renamed or converted.
func (p *pass) isInGroup(o *object, group string) bool {
	renamed, _ := p.renamed(o.kind, o.apiVersion)
	return o.group() == group || sameGroup(o.givenAPIVersion, group+"/") || sameGroup(renamed, group+"/")
}

func appendNew[T comparable](list, more []T) []T {
	known := make(map[T]bool, len(list))
	for _, item := range list {
		known[item] = true
	}
	for _, item := range more {
		if !known[item] {
			known[item] = true
			list = append(list, item)
		}
	}
	return list
}

var containerLists = [...]string{"initContainers", "containers", "ephemeralContainers"}

// containers returns a pod spec's containers of every kind.
func containers(podSpec *tree.Node) []*tree.Node {
	var all []*tree.Node
	for _, key := range containerLists {
		all = append(all, podSpec.Get(key).All("[]")...)
	}
	return all
}

// kubeflowSpec returns the application of a Kubeflow Spark resource, or nil.
func (o *object) kubeflowSpec() *tree.Node {
	switch o.groupKind() {
	case groupKind{kubeflowSparkGroup, "SparkApplication"}:
		return o.root().Get("spec")
	case groupKind{kubeflowSparkGroup, "ScheduledSparkApplication"}:
		return o.root().Get("spec", "template")
	}
	return nil
}

var sparkRoles = [...]string{"driver", "executor"}

// allContainers yields every container of o with its name. The driver and the
// executor of a Kubeflow Spark application count: they have a container's lists.
func (p *pass) allContainers(o *object) iter.Seq2[string, *tree.Node] {
	return func(yield func(string, *tree.Node) bool) {
		yieldAll := func(list *tree.Node) bool {
			for i := 0; list.IsList() && i < list.Len(); i++ {
				if container := itemAt(list, i); !yield(container.Get("name").Text(), container) {
					return false
				}
			}
			return true
		}
		for _, spec := range p.podSpecs(o) {
			for _, key := range containerLists {
				if !yieldAll(spec.Get(key)) {
					return
				}
			}
		}
		application := o.kubeflowSpec()
		for _, name := range sparkRoles {
			role := application.Get(name)
			if role != nil && (!yield(name, role) || !yieldAll(role.Get("initContainers")) || !yieldAll(role.Get("sidecars"))) {
				return
			}
		}
	}
}

// itemAt reads a list without the copy that Items makes.
func itemAt(list *tree.Node, i int) *tree.Node { return (*tree.Node)(list.Content[i]) }
