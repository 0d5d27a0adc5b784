// Package podspecs finds the pods of an object for the rules, in custom resources too.
package podspecs

import (
	"iter"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// The API groups of the operators that the rules know.
const (
	DaskGroup          = "kubernetes.dask.org"
	KubeflowSparkGroup = "sparkoperator.k8s.io"
	ApacheSparkGroup   = "spark.apache.org"
)

// operatorPodSpecs is where the resources of known operators hold pod specs.
var operatorPodSpecs = map[lifecycle.GroupKind][]string{
	{Group: DaskGroup, Kind: "DaskCluster"}:     {"spec.scheduler.spec", "spec.worker.spec"},
	{Group: DaskGroup, Kind: "DaskWorkerGroup"}: {"spec.worker.spec"},
	{Group: DaskGroup, Kind: "DaskJob"}:         {"spec.job.spec", "spec.cluster.spec.scheduler.spec", "spec.cluster.spec.worker.spec"},

	{Group: KubeflowSparkGroup, Kind: "SparkApplication"}:          {"spec.driver.template.spec", "spec.executor.template.spec"},
	{Group: KubeflowSparkGroup, Kind: "ScheduledSparkApplication"}: {"spec.template.driver.template.spec", "spec.template.executor.template.spec"},

	{Group: ApacheSparkGroup, Kind: "SparkApplication"}: {"spec.driverSpec.podTemplateSpec.spec", "spec.executorSpec.podTemplateSpec.spec"},
	{Group: ApacheSparkGroup, Kind: "SparkCluster"}:     {"spec.masterSpec.statefulSetSpec.template.spec", "spec.workerSpec.statefulSetSpec.template.spec"},
}

// OfWorkload returns a built-in workload's pod spec, or nil. It parses no other object.
func OfWorkload(o *engine.Object) *tree.Node {
	if !pods.IsWorkload(o.GroupKind()) {
		return nil
	}
	return pods.Spec(o.GroupKind(), o.Root())
}

// Finder knows the places that the user has named, and those that a schema shows.
type Finder struct {
	Paths []Path
	// Renamed returns the apiVersion that the user's renames take an object to.
	Renamed func(kind, apiVersion string, target *capabilities.Target) (string, error)
	// Schemas may be nil.
	Schemas Schemas
}

// All returns every pod spec of o, once.
func (f Finder) All(p *engine.Pass, o *engine.Object) []*tree.Node {
	specs := f.Named(p, o)
	if shown := f.bySchema(p, o, isPodSpec); len(shown) > 0 {
		return appendNew(specs, shown)
	}
	return specs
}

// Named returns the pod specs that are known without a schema: a workload's, a
// known operator's, and those at the finder's paths.
func (f Finder) Named(p *engine.Pass, o *engine.Object) []*tree.Node {
	var specs []*tree.Node
	if spec := OfWorkload(o); spec != nil {
		specs = append(specs, spec)
	}
	for _, path := range operatorPodSpecs[o.GroupKind()] {
		specs = append(specs, o.Root().All(path)...)
	}
	for _, own := range f.Paths {
		if own.Kind == o.Kind && f.isInGroup(p, o, own.Group) {
			specs = appendNew(specs, o.Root().All(own.Path))
		}
	}
	return specs
}

// isInGroup reports whether o is in a group as it was given, or once it is renamed or converted.
func (f Finder) isInGroup(p *engine.Pass, o *engine.Object, group string) bool {
	renamed, _ := f.Renamed(o.Kind, o.APIVersion, p.Target)
	return o.Group() == group || lifecycle.SameGroup(o.Given().APIVersion, group+"/") || lifecycle.SameGroup(renamed, group+"/")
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

// KubeflowSpec returns the application of a Kubeflow Spark resource, or nil.
func KubeflowSpec(o *engine.Object) *tree.Node {
	switch o.GroupKind() {
	case lifecycle.GroupKind{Group: KubeflowSparkGroup, Kind: "SparkApplication"}:
		return o.Root().Get("spec")
	case lifecycle.GroupKind{Group: KubeflowSparkGroup, Kind: "ScheduledSparkApplication"}:
		return o.Root().Get("spec", "template")
	}
	return nil
}

// SparkRoles are the two kinds of pod of a Spark application.
var SparkRoles = [...]string{"driver", "executor"}

// Containers yields every container of o with its name. The driver and the
// executor of a Kubeflow Spark application count: they have a container's lists.
func (f Finder) Containers(p *engine.Pass, o *engine.Object) iter.Seq2[string, *tree.Node] {
	return func(yield func(string, *tree.Node) bool) { f.containers(p, o, yield) }
}

func (f Finder) containers(p *engine.Pass, o *engine.Object, yield func(string, *tree.Node) bool) {
	shown := f.bySchema(p, o, isContainer)
	once := func(name string, container *tree.Node) bool {
		shown = slices.DeleteFunc(shown, func(n *tree.Node) bool { return n == container })
		return yield(name, container)
	}
	yieldAll := func(list *tree.Node) bool {
		for i := 0; list.IsList() && i < list.Len(); i++ {
			if container := list.Item(i); !once(container.Get("name").Text(), container) {
				return false
			}
		}
		return true
	}
	for _, spec := range f.All(p, o) {
		for _, key := range pods.ContainerLists {
			if !yieldAll(spec.Get(key)) {
				return
			}
		}
	}
	application := KubeflowSpec(o)
	for _, name := range SparkRoles {
		role := application.Get(name)
		if role != nil && (!once(name, role) || !yieldAll(role.Get("initContainers")) || !yieldAll(role.Get("sidecars"))) {
			return
		}
	}
	for _, container := range shown {
		if !yield(container.Get("name").Text(), container) {
			return
		}
	}
}
