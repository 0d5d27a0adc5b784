package operators

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// SparkPullPolicy carries pull settings that Kubeflow's operator drops.
func SparkPullPolicy(given component.Versions, cluster Cluster) engine.Rule {
	return engine.Rule{
		Name:    "spark-pull-policy",
		Summary: "Copies imagePullPolicy and imagePullSecrets to sparkConf, for Kubeflow's spark-operator 2.0.0 and 2.0.1",
		Doc: "These releases pass these settings to Spark only if both of them and `image` are set, so pods run a stale image or cannot " +
			"pull one. The rule keeps a `sparkConf` key that is set, and finds the operator's version as [`dask-env`](#dask-env) does. " +
			"`--component spark-operator` applies to both Kubeflow's operator and Apache's.\n\n" +
			"Any change to an application's spec stops its job and runs it again, under a fixed operator too. So on a cluster, the rule " +
			"changes an existing application only when the chart does, and keeps a repair that it has.",
		Link: "https://github.com/kubeflow/spark-operator/pull/2222",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: etl
spec:
  image: example.com/spark:dev
  imagePullPolicy: Always
`},
		Picks: func(o *engine.Object) bool { return len(droppedPullSettings(podspecs.KubeflowSpec(o))) > 0 },
		Across: func(p *engine.Pass, picked []*engine.Object) {
			operator := exposureTo(p, given, operatorFault{
				title: "spark-operator", component: component.Spark,
				images: []string{"spark-operator", "spark-operator/controller"},
				first:  "2.0.0", fixed: "2.0.2", cluster: cluster,
			})
			for _, o := range picked {
				switch stored, _ := cluster.deployed(o); {
				case p.Exempts(o):
				case stored != nil && tree.Equal(stored.Get("spec"), withPullSettings(o).Root().Get("spec")):
					carryPullSettings(p, o, exposure{subject: "an earlier revision was repaired for a spark-operator that"})
				case !operator.affected:
				case stored != nil && tree.Equal(stored.Get("spec"), o.Root().Get("spec")):
					p.Unfixed(o, nil, "%s drops its pull settings; it is left as it is, since any change runs it again, "+
						"and is repaired with the chart's next change of it", operator.subject)
				default:
					carryPullSettings(p, o, operator)
				}
			}
		},
	}
}

// pullSetting is a field of an application, and the Spark property that says the same.
type pullSetting struct{ field, property, value string }

// droppedPullSettings returns those that a faulty operator drops and sparkConf lacks.
func droppedPullSettings(application *tree.Node) []pullSetting {
	if application == nil {
		return nil
	}
	policy, secrets := application.Get("imagePullPolicy").Text(), application.Get("imagePullSecrets").Texts()
	if application.Get("image").Text() != "" && policy != "" && len(secrets) > 0 {
		return nil
	}
	secrets = slices.DeleteFunc(secrets, func(name string) bool { return name == "" })
	return slices.DeleteFunc([]pullSetting{
		{"imagePullPolicy", "spark.kubernetes.container.image.pullPolicy", policy},
		{"imagePullSecrets", "spark.kubernetes.container.image.pullSecrets", strings.Join(secrets, ",")},
	}, func(s pullSetting) bool { return s.value == "" || application.Get("sparkConf", s.property) != nil })
}

// withPullSettings returns a repaired copy.
func withPullSettings(o *engine.Object) *engine.Object {
	repaired := o.Copy()
	application := podspecs.KubeflowSpec(repaired)
	for _, s := range droppedPullSettings(application) {
		application.Ensure("sparkConf").Default(s.property, tree.String(s.value))
	}
	return repaired
}

func carryPullSettings(p *engine.Pass, o *engine.Object, operator exposure) {
	application := podspecs.KubeflowSpec(o)
	for _, s := range droppedPullSettings(application) {
		if application.Ensure("sparkConf").Default(s.property, tree.String(s.value)) {
			p.Fixed(o, application.Key(s.field), "%s drops %s; copied it to sparkConf as %s", operator.subject, s.field, s.property)
		} else {
			p.Unfixed(o, application.Key("sparkConf"), "%s drops %s, and sparkConf cannot carry it: make sparkConf a map", operator.subject, s.field)
		}
	}
}
