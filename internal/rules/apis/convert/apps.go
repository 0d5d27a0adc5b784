package convert

import (
	"math"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// rollbackAnnotation is where apps/v1 keeps spec.rollbackTo; the controller still obeys it.
const rollbackAnnotation = "deprecated.deployment.rollback.to"

func deploymentFromExtensions(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	// The largest int32 means "keep every revision" and "no deadline".
	keepAboveTemplate(c, spec, "revisionHistoryLimit", tree.Int(math.MaxInt32))
	keepAboveTemplate(c, spec, "progressDeadlineSeconds", tree.Int(math.MaxInt32))
	if kind := spec.Get("strategy", "type").Text(); kind == "" || kind == "RollingUpdate" {
		strategy := ensureAboveTemplate(spec, "strategy")
		if kind == "" {
			strategy.PutBefore("rollingUpdate", tree.F("type", tree.String("RollingUpdate")))
			c.wroteDefault(strategy, "strategy.type")
		}
		c.keepDefault(strategy.Ensure("rollingUpdate"), "maxSurge", tree.Int(1))
		c.keepDefault(strategy.Ensure("rollingUpdate"), "maxUnavailable", tree.Int(1))
	}
	moveRollback(c, root)
	workloadFromV1beta1(c, root)
}

func deploymentFromAppsV1beta1(c *Changes, root *tree.Node) {
	keepAboveTemplate(c, root.Get("spec"), "revisionHistoryLimit", tree.Int(2))
	moveRollback(c, root)
	workloadFromV1beta1(c, root)
}

func daemonSetFromExtensions(c *Changes, root *tree.Node) {
	keepOnDelete(c, root.Get("spec"))
	c.drop(root.Get("spec"), "templateGeneration") // the server counts it
	dropSurge(c, root.Get("spec"))
	workloadFromV1beta1(c, root)
}

func statefulSetFromAppsV1beta1(c *Changes, root *tree.Node) {
	// OnDelete beside rollingUpdate was refused, so that can only mean RollingUpdate.
	if spec := root.Get("spec"); spec.Get("updateStrategy", "rollingUpdate") == nil {
		keepOnDelete(c, spec)
	}
	workloadFromV1beta1(c, root)
}

// staleWorkload cannot know which version the body was written for, so it writes
// out no default but the selector.
func staleWorkload(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if current := annotations(root).Get(rollbackAnnotation); c.bumped && current != nil {
		c.overrule(spec.Get("rollbackTo", "revision"), current, "rollbackTo", "the annotation "+rollbackAnnotation)
	}
	c.drop(spec, "rollbackTo")
	c.drop(spec, "templateGeneration")
	dropMisplaced(c, spec.Get("template", "spec"))
	if !hasWholeTemplate(spec) {
		return
	}
	if c.kind == "DaemonSet" {
		dropSurge(c, spec)
	}
	if defaultSelector(c, spec) {
		warnOfChangingSelector(c, spec)
	}
}

// hasWholeTemplate tells a workload from a kustomize patch, which must not gain a selector.
func hasWholeTemplate(spec *tree.Node) bool {
	template := spec.Get("template")
	return template.Get("metadata", "labels").Len() > 0 && len(template.All("spec.containers[].image")) > 0
}

// workloadFromV1beta1 gives a workload the selector and the labels that the
// versions before apps/v1beta2 took from its pod template.
func workloadFromV1beta1(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	dropMisplaced(c, spec.Get("template", "spec"))
	labels := spec.Get("template", "metadata", "labels")
	if labels.Len() == 0 {
		if spec.Get("selector") == nil && spec.Get("template") != nil {
			c.fail("it has no selector, and its pod template has no labels to make one from: add both")
		}
		return
	}
	c.keepDefault(root.Get("metadata"), "labels", copyLabels(labels))
	defaultSelector(c, spec)
	warnOfChangingSelector(c, spec)
}

// defaultSelector reports whether it had to make a selector.
func defaultSelector(c *Changes, spec *tree.Node) bool {
	selector := spec.Get("selector")
	switch {
	case selector == nil:
		c.did(spec, "made the selector from the pod template's labels")
	case isBlankSelector(selector):
		c.lost(spec.Key("selector"), "replaced the empty selector, which no version accepts, by the pod template's labels")
	default:
		return false
	}
	labels := copyLabels(spec.Get("template", "metadata", "labels"))
	spec.PutBefore("template", tree.F("selector", tree.Map(tree.F("matchLabels", labels))))
	return true
}

func isBlankSelector(selector *tree.Node) bool {
	for _, value := range selector.Fields() {
		if !isUnset(value) {
			return false
		}
	}
	return selector.IsMap()
}

// copyLabels leaves the comments behind, where a clone would repeat them.
func copyLabels(labels *tree.Node) *tree.Node {
	copied := tree.Map()
	for key, value := range labels.Fields() {
		// Keys are unique already, and Put would search for each.
		copied.Content = append(copied.Content, tree.String(key).YAML(), tree.String(value.Text()).YAML())
	}
	return copied
}

func warnOfChangingSelector(c *Changes, spec *tree.Node) {
	for key := range spec.Get("selector", "matchLabels").Fields() {
		name := strings.ToLower(key[strings.LastIndex(key, "/")+1:])
		if strings.HasSuffix(name, "chart") || strings.HasSuffix(name, "version") {
			c.did(spec, "the selector holds the label %s and cannot change, so the next chart version will be refused: to recover, "+
				"run kubectl delete "+strings.ToLower(c.kind)+" with --cascade=orphan before that upgrade, and delete the old pods after it", key)
		}
	}
}

func keepOnDelete(c *Changes, spec *tree.Node) {
	if spec.IsMap() && isUnset(spec.Get("updateStrategy", "type")) {
		ensureAboveTemplate(spec, "updateStrategy").Set("type", tree.String("OnDelete"))
		c.wroteDefault(spec, "updateStrategy (OnDelete)")
	}
}

func moveRollback(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if rollback := spec.Get("rollbackTo"); rollback != nil {
		revision, _ := rollback.Get("revision").Int()
		annotate(root, rollbackAnnotation, strconv.FormatInt(revision, 10))
		spec.Delete("rollbackTo")
		c.did(rollback, "moved rollbackTo to the annotation "+rollbackAnnotation)
	}
	c.drop(spec, "rollbackTo")
}

// keepAboveTemplate is keepDefault for a field that a reader looks for above the long pod template.
func keepAboveTemplate(c *Changes, spec *tree.Node, key string, value *tree.Node) {
	if spec.IsMap() && spec.Get(key) == nil {
		spec.PutBefore("template", tree.F(key, value))
		c.wroteDefault(spec, key)
	}
}

func ensureAboveTemplate(spec *tree.Node, key string) *tree.Node {
	if spec.Get(key) == nil {
		spec.PutBefore("template", tree.F(key, tree.Map()))
	}
	return spec.Get(key)
}
