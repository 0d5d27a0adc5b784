package fields

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/kube/quantity"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// EmptyValue drops a null that the server would read as a zero and refuse.
func EmptyValue() engine.Rule {
	return engine.Rule{
		Name:    "empty-value",
		Summary: "Drops a null that the server would read as zero and then refuse",
		Doc: "A resource limit that you remove with null can reach the manifest, where it counts as 0 and falls below the request. The rule " +
			"also drops a null request for a device or for huge pages.",
		Link:           "https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/",
		RefusedByApply: true,
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: example.com/web:1.0
      resources:
        requests:
          cpu: 100m
        limits:
          cpu: null
          memory: 1Gi
`},
		Each: func(p *engine.Pass, o *engine.Object) {
			spec := podspecs.OfWorkload(o)
			if spec == nil {
				return
			}
			dropNullAmounts(p, o, spec)
			for _, container := range pods.Containers(spec) {
				dropNullAmounts(p, o, container)
			}
		},
	}
}

// dropNullAmounts takes a pod spec or a container.
func dropNullAmounts(p *engine.Pass, o *engine.Object, owner *tree.Node) {
	resources := owner.Get("resources")
	drop := func(list, beside string, mustMatch func(name string) bool) {
		amounts := resources.Get(list)
		var unwanted []string
		for name, amount := range amounts.Fields() {
			if amount.IsNull() && mustMatch(name) && quantity.IsPositive(resources.Get(beside, name).Text()) {
				place := " of the pod"
				if container := owner.Get("name"); container != nil {
					place = pods.OfContainer(container.Text())
				}
				p.Fixed(o, amounts.Key(name), "dropped %s.%s%s, a null that the server reads as 0 and refuses beside %s.%s", list, name, place, beside, name)
				unwanted = append(unwanted, name)
			}
		}
		amounts.Delete(unwanted...)
	}
	drop("limits", "requests", func(name string) bool { return !isExact(name) })
	drop("requests", "limits", isExact)
}

// isExact reports whether a resource needs a limit, and a request that is the same or absent.
func isExact(name string) bool {
	return strings.HasPrefix(name, "hugepages-") || strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
}
