package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// A dry run tries each object against a quota alone. These add up the run.

// usage is in thousandths, by the names that a ResourceQuota has.
type usage map[string]int64

func (u usage) add(other usage, times int) {
	for name, amount := range other {
		u[name] += amount * int64(times)
	}
}

const one = 1000

func milli(n *tree.Node) int64 {
	quantity, _ := resource.ParseQuantity(n.Text()) // one that is absent is 0
	return quantity.MilliValue()
}

// checkObjectQuotas leaves deletions out: Helm creates before it deletes.
func (r *Run) checkObjectQuotas(changes []*change.Change) (findings []engine.Finding) {
	growth := map[string]usage{}
	for _, c := range changes {
		if c.After == nil || c.ClusterScoped || c.By == change.Hook || c.Unread != "" || c.OnFailure != "" {
			continue
		}
		if growth[c.Namespace] == nil {
			growth[c.Namespace] = usage{}
		}
		if growth[c.Namespace].add(r.objectUsage(c.Object, c.After), 1); c.Before != nil {
			growth[c.Namespace].add(r.objectUsage(c.Object, c.Before.Root), -1)
		}
	}
	// Helm stores the new revision first. With a full history, it has deleted an old one.
	const helmsHistory = 10
	if plural, home := strings.ToLower(r.RecordKind)+"s", growth[r.Release.Namespace]; home[plural] > 0 && len(r.History) < helmsHistory {
		home.add(usage{plural: one, "count/" + plural: one}, 1)
	}
	r.eachExcess(growth, func(quota *object.Live, _, excess string) {
		findings = append(findings, quota.Finding(serverRefusalName, engine.Unfixed, "together, the run's objects exceed it: "+excess+
			"; Helm creates before it deletes; raise the quota, or ask for less "+inValues).Stopping())
	})
	return findings
}

func (r *Run) objectUsage(o *object.Object, state *tree.Node) usage {
	plural := r.Cluster.Read(cluster.Request{Verb: cluster.Get, Ref: o.Located()}).Resource
	u, spec := usage{strings.TrimSuffix("count/"+plural+"."+o.GroupKind().Group, "."): one}, state.Get("spec")
	if o.GroupKind().Group == "" {
		u[plural] = one
	}
	switch kind := spec.Get("type").Text(); {
	case o.Is(object.PVC):
		class := spec.Get("storageClassName").Text() + ".storageclass.storage.k8s.io/"
		u["requests.storage"] = milli(spec.Get("resources", "requests", "storage"))
		u[class+"requests.storage"], u[class+plural] = u["requests.storage"], one
	case o.Is("Service") && (kind == "NodePort" || kind == "LoadBalancer"):
		if kind == "LoadBalancer" {
			u["services.loadbalancers"] = one
		}
		if allocates, isStated := spec.Get("allocateLoadBalancerNodePorts").Bool(); allocates || !isStated {
			u["services.nodeports"] = int64(spec.Get("ports").Len()) * one
		}
	}
	return u
}

// checkPodQuotas goes by the net change, since the old pods make room.
func (r *Run) checkPodQuotas(changes []*change.Change) (findings []engine.Finding) {
	growth, needed := map[string]usage{}, map[[2]string]string{}
	for _, c := range changes {
		if !c.Is("Deployment", "StatefulSet", "ReplicaSet") || c.By == change.Hook || c.OnFailure != "" || c.Unread != "" {
			continue
		}
		own := podGrowth(c, usage{})
		if slices.ContainsFunc(slices.Collect(maps.Values(own)), func(amount int64) bool { return amount > 0 }) {
			own = podGrowth(c, r.defaultResources(c.Namespace))
		}
		for name, amount := range own {
			if key := [2]string{c.Namespace, name}; amount > 0 {
				needed[key] = cmp.Or(needed[key], r.needsPods(c, changes))
			}
		}
		if growth[c.Namespace] == nil {
			growth[c.Namespace] = usage{}
		}
		growth[c.Namespace].add(own, 1)
	}
	r.eachExcess(growth, func(quota *object.Live, name, excess string) {
		if why := needed[[2]string{quota.Namespace, name}]; r.on(podRefusalName) {
			finding := quota.Finding(podRefusalName, engine.Unfixed, strings.TrimSuffix("it has no room for all the run's pods: "+excess+"; "+why, "; ")+"; raise the quota, or ask for less "+inValues)
			finding.Stops = why != ""
			findings = append(findings, finding)
		}
	})
	return findings
}

func podGrowth(c *change.Change, defaults usage) usage {
	growth := usage{}
	if c.After != nil {
		growth.add(podUsage(pods.Spec(c.GroupKind(), c.After), defaults), object.Replicas(c.After))
	}
	if c.Before != nil {
		growth.add(podUsage(pods.Spec(c.GroupKind(), c.Before.Root), defaults), -object.Replicas(c.Before.Root))
	}
	return growth
}

// defaultResources returns what the namespace's LimitRanges give a container that states nothing.
func (r *Run) defaultResources(namespace string) usage {
	defaults := usage{}
	if quotas, _ := r.Cluster.List("v1", "ResourceQuota", namespace); len(quotas) == 0 { // eachExcess tells of a failure
		return defaults
	}
	ranges, _ := r.Cluster.List("v1", "LimitRange", namespace) // whoever may read a quota may read these
	for _, limitRange := range ranges {
		for _, limits := range limitRange.Root.All("spec.limits[]") {
			defaults.setResources(limits.Get("default"), limits.Get("defaultRequest"))
		}
	}
	return defaults
}

// setResources takes a limit for the request too, as the server does where there is none.
func (u usage) setResources(limits, requests *tree.Node) {
	for name, limit := range limits.Fields() {
		u["limits."+name], u["requests."+name], u[name] = milli(limit), milli(limit), milli(limit)
	}
	for name, request := range requests.Fields() {
		u["requests."+name], u[name] = milli(request), milli(request)
	}
}

// podUsage counts an init container only if it needs more than all the others, unless it is a sidecar.
func podUsage(spec *tree.Node, defaults usage) usage {
	of := func(container *tree.Node) usage {
		u := maps.Clone(defaults)
		u.setResources(container.Get("resources", "limits"), container.Get("resources", "requests"))
		return u
	}
	total, peak := usage{"pods": one, "count/pods": one}, usage{}
	for _, container := range pods.Containers(spec) {
		if !slices.Contains(spec.Get("initContainers").Items(), container) || container.Get("restartPolicy").Text() == "Always" {
			total.add(of(container), 1)
			continue
		}
		for name, amount := range of(container) {
			peak[name] = max(peak[name], amount)
		}
	}
	for name, amount := range peak {
		total[name] = max(total[name], amount)
	}
	return total
}

// eachExcess passes over a quota that the run changes, and one with scopes, which counts only some objects.
func (r *Run) eachExcess(growth map[string]usage, visit func(quota *object.Live, name, excess string)) {
	for _, namespace := range slices.Sorted(maps.Keys(growth)) {
		grows := growth[namespace]
		if maps.DeleteFunc(grows, func(_ string, amount int64) bool { return amount <= 0 }); len(grows) == 0 {
			continue
		}
		quotas, failure := r.Cluster.List("v1", "ResourceQuota", namespace)
		if failure != nil {
			r.NotRead("the quotas", cmp.Or(string(failure.Reason), failure.String()))
		}
		for _, quota := range quotas {
			if r.pending.has(quota.ID) || quota.Root.Get("spec", "scopes").Len()+quota.Root.Get("spec", "scopeSelector").Len() > 0 {
				continue
			}
			for name, hard := range quota.Root.Get("status", "hard").Fields() {
				if used := quota.Root.Get("status", "used", name); grows[name] > 0 && milli(used)+grows[name] > milli(hard) {
					limit, _ := resource.ParseQuantity(hard.Text()) // the server has written it
					visit(quota, name, fmt.Sprintf("%s would grow by %s, with %s of %s in use", name, resource.NewMilliQuantity(grows[name], limit.Format), cmp.Or(used.Text(), "0"), hard.Text()))
				}
			}
		}
	}
}
