package operators

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// SparkKueue reports the Spark resources that cannot be queued.
func SparkKueue(given component.Versions) engine.Rule {
	return engine.Rule{
		Name:    "spark-kueue",
		Summary: "Reports Spark resources that cannot be queued with Kueue",
		Doc: "With Kueue enabled, Apache's operator after 1.0.0 ends a queued resource in `SchedulingFailure` if it has dynamic allocation, " +
			"a range of workers or a `podTemplateFile`. Kueue 0.17 and later, with the gate `SparkApplicationIntegration`, refuses a " +
			"Kubeflow application with dynamic allocation, unless it is an elastic job.\n\n" +
			"The rule only names the setting to change, since each fix changes the capacity or needs another file. If Kueue is switched " +
			"off, disable the rule.",
		Link: "https://github.com/apache/spark-kubernetes-operator/blob/main/spark-operator/src/main/java/org/apache/spark/k8s/operator/kueue/KueueWorkloadFactory.java",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: pi
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  sparkConf:
    spark.dynamicAllocation.enabled: "true"
`},
		Picks: func(o *engine.Object) bool { return len(kueueRefusals(o)) > 0 || kubeflowDynamicAllocation(o) != nil },
		Across: func(p *engine.Pass, picked []*engine.Object) {
			for _, o := range picked {
				if at := kubeflowDynamicAllocation(o); at != nil {
					p.Unfixed(o, at, "Kueue 0.17 and later, with SparkApplicationIntegration enabled, refuses a queued application with dynamic allocation; "+
						"set spec.dynamicAllocation.enabled to false and size it with spec.executor.instances, or remove the label %s", queueLabel)
				}
			}
			operator := exposureTo(p, given, operatorFault{
				title: "Apache's Spark operator", component: component.Spark,
				images: []string{"spark-kubernetes-operator"},
				first:  "1.1.0",
			})
			if !operator.affected {
				return
			}
			for _, o := range picked {
				for _, n := range kueueRefusals(o) {
					p.Unfixed(o, n.at, "%s, with Kueue enabled, ends a queued resource with %s in SchedulingFailure; %s, or remove the label %s",
						operator.subject, n.fault, n.remedy, queueLabel)
				}
			}
		},
	}
}

const (
	queueLabel        = "kueue.x-k8s.io/queue-name"
	elasticAnnotation = "kueue.x-k8s.io/elastic-job"
)

func isQueued(o *engine.Object) bool {
	return o.Root().Get("metadata", "labels", queueLabel).Text() != ""
}

// kubeflowDynamicAllocation returns the field for which Kueue's webhook refuses an application, or nil.
// The webhook does not read sparkConf, and lets an elastic job pass.
func kubeflowDynamicAllocation(o *engine.Object) *tree.Node {
	if o.Kind != "SparkApplication" || o.Group() != podspecs.KubeflowSparkGroup || !isQueued(o) {
		return nil
	}
	dynamic := o.Root().Get("spec", "dynamicAllocation")
	if !dynamic.Get("enabled").IsTrue() || o.Root().Get("metadata", "annotations", elasticAnnotation).Text() == "true" {
		return nil
	}
	return dynamic.Key("enabled")
}

// refusal is a setting for which the operator fails a queued resource.
type refusal struct {
	at            *tree.Node
	fault, remedy string
}

// kueueRefusals mirrors the checks of the operator's KueueWorkloadFactory.
func kueueRefusals(o *engine.Object) []refusal {
	if o.Group() != podspecs.ApacheSparkGroup || !isQueued(o) {
		return nil
	}
	spec := o.Root().Get("spec")
	switch o.Kind {
	case "SparkApplication":
		return applicationRefusals(spec)
	case "SparkCluster":
		workers := spec.Get("clusterTolerations", "instanceConfig")
		least, _ := workers.Get("minWorkers").Int()
		if most, _ := workers.Get("maxWorkers").Int(); least < most {
			return []refusal{{workers.Key("maxWorkers"), "minWorkers below maxWorkers", "make the two equal in spec.clusterTolerations.instanceConfig"}}
		}
	}
	return nil
}

func applicationRefusals(spec *tree.Node) []refusal {
	const dynamic = "spark.dynamicAllocation.enabled"
	var notes []refusal
	conf := spec.Get("sparkConf")
	if strings.EqualFold(conf.Get(dynamic).Canonical(), "true") {
		notes = append(notes, refusal{conf.Key(dynamic), "dynamic allocation", "set " + dynamic + " to false and size it with spark.executor.instances"})
	}
	driverOnly := strings.HasPrefix(conf.Get("spark.kubernetes.driver.master").Text(), "local")
	for _, role := range podspecs.SparkRoles {
		file := "spark.kubernetes." + role + ".podTemplateFile"
		if conf.Get(file) != nil && spec.Get(role+"Spec", "podTemplateSpec") == nil && (role == "driver" || !driverOnly) {
			notes = append(notes, refusal{conf.Key(file), file, "move that template into spec." + role + "Spec.podTemplateSpec"})
		}
	}
	return notes
}
