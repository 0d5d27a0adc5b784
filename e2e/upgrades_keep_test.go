package e2e

import (
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

var keepStories = []upgradeStory{
	{name: "a selector gains a label", play: func(r *releaseRig) {
		r.install(workloadOf("Deployment", "app: web", "web:1", ""))
		uid := r.get("deployment/web", uidPath)
		r.limit(editRights)
		for _, image := range []string{"web:2", "web:3"} {
			r.upgrade(workloadOf("Deployment", "app: web, tier: front", image, "")).OK()
			r.wantFinding("immutable-field fixed")
			r.want("deployment/web", "{.spec.template.metadata.labels.tier} "+imagePath, "front "+image)
		}
		r.shim("rollback", "app", "1").OK()
		r.want("deployment/web", uidPath+imagePath, uid+"web:1")
	}},
	{name: "a made-up selector holds the chart's version", play: func(r *releaseRig) {
		old := func(v string) string {
			return manifestOf("extensions/v1beta1", "Deployment", "web",
				"spec: {template: {metadata: {labels: {app: web, chart: web-"+v+"}}, spec: {containers: [{name: web, image: 'web:"+v+"'}]}}}")
		}
		r.install(r.Program(harness.Chartshim(r.t), "--kube-version=1.34").Stdin(old("1")).OK())
		r.upgrade(old("2")).OK()
		r.wantFinding("immutable-field fixed")
		r.want("deployment/web", imagePath, "web:2")
	}},
	{name: "a claim template's label changes", play: func(r *releaseRig) {
		set := func(v string) string {
			return workloadOf("StatefulSet", "app: web", "web:"+v, "volumeClaimTemplates: ["+claimTemplateOf("data, labels: {chart: web-"+v+"}", "1Gi")+"],")
		}
		r.install(set("1"))
		uid := r.get("statefulset/web", uidPath)
		r.upgrade(set("2")).OK()
		r.wantFinding("immutable-field fixed")
		r.want("statefulset/web", uidPath+imagePath, uid+"web:2")
	}},
	{name: "an autoscaler forbids keeping a selector", play: func(r *releaseRig) {
		r.install(workloadOf("Deployment", "app: web", "web:1", ""))
		r.refused(r.upgrade(workloadOf("Deployment", "app: web, tier: front", "web:2", ""),
			strings.Replace(workloadOf("Deployment", "app: web, tier: back", "web:2", ""), "{name: web}", "{name: back}", 1),
			manifestOf("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")))
		r.wantFinding("immutable-field unfixed", "HorizontalPodAutoscaler/web")
	}},
	{name: "a Service forbids keeping a selector", play: func(r *releaseRig) {
		r.install(workloadOf("Deployment", "app: web, role: admin", "web:1", ""))
		r.refused(r.upgrade(workloadOf("Deployment", "app: web", "web:2", ""), serviceOf("selector: {role: admin}, ports: [{port: 80}]")))
		r.wantFinding("immutable-field unfixed", "Service/web")
	}},
	{name: "rollingUpdate is cleared", play: func(r *releaseRig) { clearsRollingUpdate(r, r.Helm) }},
	{name: "rollingUpdate is cleared by force", play: func(r *releaseRig) {
		clearsRollingUpdate(r, r.Major3(), map[int]string{3: "--force", 4: "--force-replace"}[r.Major])
	}},
	{name: "rollingUpdate is cleared in the first apply", only: 4, play: func(r *releaseRig) { clearsRollingUpdate(r, r.Major3(), "--server-side=true") }},
}

func clearsRollingUpdate(r *releaseRig, installer *harness.Helm, flags ...string) {
	installer.Command("install", "app", r.chart(workloadOf("Deployment", "app: a", "web:1", ""), workloadOf("StatefulSet", "app: b", "web:1", ""))).OK()
	for _, image := range []string{"web:2", "web:3"} {
		r.upgrade(workloadOf("Deployment", "app: a", image, "strategy: {type: Recreate},"),
			workloadOf("StatefulSet", "app: b", image, "updateStrategy: {type: OnDelete},")).With(flags...).OK()
	}
	r.want("deployments,statefulsets", "{.items[*].spec.strategy}{.items[*].spec.updateStrategy}", `{"type":"Recreate"}{"type":"OnDelete"}`)
	r.shim("rollback", "app", "1").OK()
	r.want("deployment/web", "{.spec.strategy.type}", "RollingUpdate")
}
