package operators

import (
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// SparkKueue reports what Apache's operator cannot queue.
func SparkKueue(given component.Versions) engine.Rule {
	return engine.Rule{
		Name:    "spark-kueue",
		Summary: "Reports Apache Spark resources that their operator will refuse to queue with Kueue",
		Doc: "If Apache's Spark operator cannot tell Kueue the size of a resource beforehand, the resource ends in `SchedulingFailure`. " +
			"This rule only names [the setting to change](failures/spark-kueue.md), because each remedy changes the resource's capacity " +
			"or needs a file that is not in the manifests.",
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
		Picks: func(o *engine.Object) bool { return len(kueueRefusals(o)) > 0 },
		Across: func(p *engine.Pass, picked []*engine.Object) {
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

const queueLabel = "kueue.x-k8s.io/queue-name"

// refusal is a setting for which the operator fails a queued resource.
type refusal struct {
	at            *tree.Node
	fault, remedy string
}

// kueueRefusals mirrors the checks of the operator's KueueWorkloadFactory.
func kueueRefusals(o *engine.Object) []refusal {
	if o.Group() != podspecs.ApacheSparkGroup || o.Root().Get("metadata", "labels", queueLabel).Text() == "" {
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
