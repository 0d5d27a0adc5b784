package convert

import (
	"encoding/json"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	// behaviorAnnotation is where v2beta1 kept spec.behavior, for which it had no field.
	behaviorAnnotation = "autoscaling.alpha.kubernetes.io/behavior"
	cpuPercentage      = "targetCPUUtilizationPercentage"
)

func autoscalerFromV2beta1(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	switch {
	case isUnset(spec.Get("behavior")):
	case len(spec.All("metrics[].*.target.type")) > 0: // the whole body is a later version's
		c.lost(spec.Key("behavior"), "behavior, which v2beta1 ignored, now takes effect")
	default:
		c.dropIgnored(spec, "behavior", "behavior")
	}
	dropCPUPercentage(c, root)
	nestMetrics(c, spec)
	moveBehavior(c, root)
	if status := root.Get("status"); !isUnset(status.Get("currentMetrics")) {
		status.Delete("currentMetrics")
		c.did(status, "dropped status.currentMetrics, which only the controller sets")
	}
}

// dropCPUPercentage removes the goal of autoscaling/v1, in whose place the betas used their default.
func dropCPUPercentage(c *Changes, root *tree.Node) {
	c.drop(root.Get("spec"), cpuPercentage)
}

func staleAutoscaler(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	nestMetrics(c, spec)
	switch percentage := spec.Get(cpuPercentage); {
	case percentage == nil:
	case !isUnset(spec.Get("metrics")):
		c.overrule(percentage, cpuUtilization(spec), cpuPercentage, "metrics")
		c.drop(spec, cpuPercentage)
	default:
		cpu := tree.Map(tree.F("name", tree.String("cpu")))
		spec.PutBefore(cpuPercentage, tree.F("metrics", tree.List(tree.Map(tree.F("type", tree.String("Resource")), tree.F("resource", cpu)))))
		cpu.Set("target", tree.Map(tree.F("type", tree.String("Utilization")), spec.Take(cpuPercentage).As("averageUtilization")))
		c.did(percentage, "wrote "+cpuPercentage+" as a metric")
	}
}

func cpuUtilization(spec *tree.Node) *tree.Node {
	for _, resource := range spec.All("metrics[].resource") {
		if resource.Get("name").Text() == "cpu" {
			return resource.Get("target", "averageUtilization")
		}
	}
	return nil
}

// flatTarget is a v2beta1 field, with its name and the type that it implies under target.
type flatTarget struct{ from, to, kind string }

func nestMetrics(c *Changes, spec *tree.Node) {
	var (
		utilization  = flatTarget{"targetAverageUtilization", "averageUtilization", "Utilization"}
		averageValue = flatTarget{"targetAverageValue", "averageValue", "AverageValue"}
		value        = flatTarget{"targetValue", "value", "Value"}
	)
	for _, metric := range spec.All("metrics[]") {
		nestTarget(c, metric.Get("resource"), utilization, averageValue)
		nestTarget(c, metric.Get("containerResource"), utilization, averageValue)

		nestIdentifier(c, metric.Get("pods"), "selector")
		nestTarget(c, metric.Get("pods"), averageValue)

		nestIdentifier(c, metric.Get("external"), "metricSelector")
		nestTarget(c, metric.Get("external"), value, averageValue)

		object := metric.Get("object")
		renameDescribedObject(c, object)
		nestIdentifier(c, object, "selector")
		nestTarget(c, object, flatTarget{"averageValue", "averageValue", "AverageValue"}, value)
	}
}

// renameDescribedObject frees the name target, which now holds the goal.
func renameDescribedObject(c *Changes, object *tree.Node) {
	at, target, described := object.Key("target"), object.Get("target"), object.Get("describedObject")
	if target.Get("kind") == nil {
		return
	}
	c.did(at, "renamed an Object metric's target to describedObject")
	if !c.bumped || described == nil {
		object.Rename("target", "describedObject")
		return
	}
	for _, key := range []string{"apiVersion", "kind", "name"} {
		c.overrule(target.Take(key).Value(), described.Get(key), "target."+key, "describedObject."+key)
	}
}

// nestTarget moves the flat fields under target. The first that is set decides its type.
func nestTarget(c *Changes, source *tree.Node, flat ...flatTarget) {
	var (
		fields []tree.Field
		first  flatTarget
	)
	for _, f := range flat {
		at := source.Key(f.from)
		if at == nil {
			continue
		}
		c.did(at, "replaced the metrics' flat goals by target")
		if field := takeSet(source, f.from); field.Value() != nil {
			if fields == nil {
				first, fields = f, append(fields, tree.F("type", tree.String(f.kind)))
			}
			fields = append(fields, field.As(f.to))
		}
	}
	if fields == nil {
		return
	}
	old, current := tree.Map(fields...), source.Get("target")
	switch kind := current.Get("type").Text(); {
	case !c.bumped, isUnset(current), kind == first.kind && current.Len() == 1:
		source.Set("target", old)
	case kind != "" && kind != first.kind:
		c.disagree(old.Get(first.to), first.from, "target.type")
	default:
		c.overrule(old.Get(first.to), current.Get(first.to), first.from, "target."+first.to)
	}
}

func nestIdentifier(c *Changes, source *tree.Node, selectorKey string) {
	at := firstKey(source, "metricName", selectorKey)
	if at == nil {
		return
	}
	c.did(at, "replaced metricName and its selector by metric")
	for _, move := range [][2]string{{"metricName", "name"}, {selectorKey, "selector"}} {
		field := takeSet(source, move[0]).As(move[1])
		if current := source.Get("metric", move[1]); c.bumped && current != nil {
			c.overrule(field.Value(), current, move[0], "metric."+move[1])
		} else if field.Value() != nil {
			source.Ensure("metric").Put(field)
		}
	}
}

// scalingRules is read without regard to case, as the server wrote it in capitals.
type scalingRules struct {
	StabilizationWindowSeconds *int64
	SelectPolicy               string
	Policies                   []struct {
		Type                 string
		Value, PeriodSeconds int64
	}
}

func (r *scalingRules) node() *tree.Node {
	if r == nil {
		return nil
	}
	rules := tree.Map()
	if r.StabilizationWindowSeconds != nil {
		rules.Set("stabilizationWindowSeconds", tree.Int(*r.StabilizationWindowSeconds))
	}
	if r.SelectPolicy != "" {
		rules.Set("selectPolicy", tree.String(r.SelectPolicy))
	}
	for _, policy := range r.Policies {
		rules.Default("policies", tree.List())
		rules.Get("policies").Append(tree.Map(
			tree.F("type", tree.String(policy.Type)),
			tree.F("value", tree.Int(policy.Value)),
			tree.F("periodSeconds", tree.Int(policy.PeriodSeconds)),
		))
	}
	return rules
}

func moveBehavior(c *Changes, root *tree.Node) {
	var behavior struct{ ScaleUp, ScaleDown *scalingRules }
	given := annotations(root).Get(behaviorAnnotation)
	if json.Unmarshal([]byte(given.Text()), &behavior) != nil || behavior.ScaleUp == nil && behavior.ScaleDown == nil {
		return // the server ignored it too
	}
	takeAnnotation(root, behaviorAnnotation)
	root.Get("spec").Set("behavior", tree.Map(tree.F("scaleUp", behavior.ScaleUp.node()), tree.F("scaleDown", behavior.ScaleDown.node())))
	c.did(given, "moved the annotation "+behaviorAnnotation+" to behavior")
}

// fallBackToAutoscalingV1 serves a cluster from before autoscaling/v2 that has
// switched a beta off. Its stable version is v1, which scales by CPU alone.
// reached is where the steps have led, or ""; the result is the final version.
func fallBackToAutoscalingV1(c *Changes, root *tree.Node, from, reached string, target Target) string {
	const v1 = autoscaling + "v1"
	isBeta := from == autoscaling+"v2beta1" || from == autoscaling+"v2beta2"
	if !isBeta || reached == autoscaling+"v2" || !target.Serves(v1, kindHPA) {
		return reached
	}
	if reached == "" && from == autoscaling+"v2beta1" {
		autoscalerFromV2beta1(c, root)
	}
	spec := root.Get("spec")
	metrics := spec.All("metrics[]")
	cpu := spec.All("metrics[].resource.target.averageUtilization")
	onlyCPU := len(metrics) == 1 && len(cpu) == 1 && metrics[0].Get("resource", "name").Text() == "cpu"
	if len(metrics) > 0 && !onlyCPU || !isUnset(spec.Get("behavior")) {
		if reached == "" {
			c.fail("the target has only %s, which cannot express its metrics or behavior: switch %s on", v1, from)
			return v1
		}
		return reached
	}
	c.notes = nil // they tell of a form that is not written
	if onlyCPU {
		spec.PutBefore("metrics", tree.F(cpuPercentage, cpu[0]))
		c.did(spec, "wrote the CPU metric as "+cpuPercentage)
	}
	spec.Delete("metrics", "behavior")
	root.Get("status").Delete("currentMetrics", "conditions")
	return v1
}
