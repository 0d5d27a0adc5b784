package convert

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Old servers ignored a field that they did not know, so a slip could stay in a
// chart until a release gave that name a meaning. These are those releases.
const (
	firstWithDaemonSurge      = 22
	firstWithContainerRestart = 28 // for init containers, and only Always
	firstWithAnyRestart       = 34
	firstWithPodResources     = 32
)

// dropIgnored removes a field that the given version ignored and the new one obeys.
func (c *Changes) dropIgnored(parent *tree.Node, key, what string) {
	if at := parent.Key(key); parent.Delete(key) {
		c.did(at, "dropped %s, which the old version ignored and the new one would not", what)
	}
}

// dropRefused removes a field that the target refuses. Under a current
// apiVersion, its author may have meant it.
func (c *Changes) dropRefused(parent *tree.Node, key, what string) {
	if !c.bumped {
		c.dropIgnored(parent, key, what)
	} else if at := parent.Key(key); parent.Delete(key) {
		c.lost(at, "dropped %s, which the target refuses and older releases ignored", what)
	}
}

// dropSurge removes what was copied from a Deployment's strategy. Beside a
// maxUnavailable of zero, which old servers refused, it can only be meant.
func dropSurge(c *Changes, spec *tree.Node) {
	strategy := spec.Get("updateStrategy")
	rolling := strategy.Get("rollingUpdate")
	isZero := func(key string) bool { return strings.TrimSuffix(rolling.Get(key).Text(), "%") == "0" }
	if c.minor >= firstWithDaemonSurge && strategy.Get("type").Text() != "OnDelete" &&
		rolling.Get("maxSurge") != nil && !isZero("maxSurge") && !isZero("maxUnavailable") {
		c.dropRefused(rolling, "maxSurge", "maxSurge beside a maxUnavailable that is not 0")
	}
}

// dropMisplaced removes a container's resources that were indented as the pod's,
// and the pod's restartPolicy that was indented as a container's. Other newer
// fields stay: no slip produces them, so they come from a user who wants them.
func dropMisplaced(c *Changes, podSpec *tree.Node) {
	if !c.bumped && c.minor >= firstWithPodResources && !isUnset(podSpec.Get("resources")) {
		c.dropIgnored(podSpec, "resources", "the pod's own resources")
	}
	if c.minor < firstWithContainerRestart || c.bumped && c.minor >= firstWithAnyRestart {
		return
	}
	for _, list := range []string{"initContainers", "containers"} {
		for _, container := range podSpec.Get(list).Items() {
			policy := container.Get("restartPolicy")
			if isSidecar := list == "initContainers" && policy.Text() == "Always"; policy != nil && !isSidecar {
				c.dropRefused(container, "restartPolicy", "a container's restartPolicy")
			}
		}
	}
}

// stalePods is the conversion of a kind in which only the pod spec, at keys, can be stale.
func stalePods(keys ...string) conversion {
	return func(c *Changes, root *tree.Node) { dropMisplaced(c, root.Get(keys...)) }
}
