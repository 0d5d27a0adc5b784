package e2e

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

var conflictStories = []upgradeStory{
	{name: "another manager scales", only: 4, play: func(r *releaseRig) {
		web := func(image, replicas string) string {
			return workloadOf("Deployment", "app: web", image, "replicas: "+replicas+",")
		}
		r.install(web("web:1", "1"))
		r.Kubectl("scale", "deployment/web", "--replicas=3").OK()
		for range 2 {
			r.upgrade(web("web:2", "1")).OK()
			r.wantFinding("field-conflict lossy")
			r.want("deployment/web", "{.spec.replicas} "+imagePath, "3 web:2")
		}
		r.shim("rollback", "app", "1").OK()
		r.want("deployment/web", "{.spec.replicas} "+imagePath, "3 web:1")
		r.refused(r.upgrade(web("web:2", "5")))
		r.wantFinding("field-conflict unfixed", "kubectl", "--force-conflicts")
		r.upgrade(web("web:2", "5")).With("--force-conflicts").OK()
		r.want("deployment/web", "{.spec.replicas}", "5")
	}},
	{name: "an operator sets a caBundle and a Secret's key", only: 4, play: func(r *releaseRig) {
		webhook := "validatingwebhookconfiguration/" + r.Namespace
		manifests := func(v, key string) []string {
			return []string{settingsOf(v), manifestOf("v1", "Secret", "tls", "data: {key: '"+key+"'}"),
				manifestOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", r.Namespace,
					"webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: a, namespace: a}}}]")}
		}
		r.install(manifests("1", "")...)
		r.patchAs("injector", webhook, `{"webhooks":[{"name":"a.example.com","clientConfig":{"caBundle":"bGl2ZQ=="}}]}`)
		r.patchAs("operator", "secret/tls", `{"data":{"key":"bGl2ZQ=="}}`)
		for _, v := range []string{"2", "3"} {
			r.upgrade(manifests(v, "")...).OK()
			r.wantFinding("field-conflict lossy", "caBundle", "injector")
			r.wantFinding("field-conflict lossy", ".data.key", "operator")
		}
		r.want(webhook, "{..caBundle}", "bGl2ZQ==")
		r.want("secret/tls", "{.data.key}", "bGl2ZQ==")
		if stored := r.Command("get", "manifest", "app").OK(); strings.Contains(stored, "bGl2ZQ") {
			r.t.Errorf("the release holds a live value:\n%s", stored)
		}
		r.refused(r.upgrade(manifests("4", "bmV3")...))
		r.wantFinding("field-conflict unfixed", "operator", "the chart changes it")
	}},
	{name: "a rollback takes back what was left to others", only: 4, play: func(r *releaseRig) {
		web := func(image, replicas string) string {
			return workloadOf("Deployment", "app: web", image, "replicas: "+replicas+",")
		}
		const state = "{.spec.replicas} " + imagePath
		r.install(web("web:1", "2"))
		cede := func() {
			r.Kubectl("scale", "deployment/web", "--replicas=3").OK()
			r.Kubectl("set", "image", "deployment/web", "web=web:1.1", "--field-manager=updater").OK()
			r.upgrade(web("web:1", "2")).OK()
			r.want("deployment/web", state, "3 web:1.1")
		}
		cede()
		r.upgrade(web("web:2", "4")).With("--force-conflicts").OK()
		r.shim("rollback", "app", "2").OK()
		r.want("deployment/web", state, "2 web:1")

		cede()
		r.upgrade(settingsOf("1")).OK()
		r.shim("rollback", "app").OK()
		r.want("deployment/web", state, "2 web:1")

		cede()
		failing := manifestOf("v1", "Pod", hookNamed("never", "post-upgrade"), "spec: {containers: [{name: c, image: c}]}")
		r.upgrade(web("web:2", "4"), failing).With("--force-conflicts", "--rollback-on-failure", "--wait=legacy", "--timeout=6s").Fails("has been rolled back")
		r.want("deployment/web", state, "2 web:1")

		// That revision's own record holds the chart's values.
		cede()
		r.upgrade(web("web:2", "4")).With("--force-conflicts", "--history-max=2").OK()
		r.shim("rollback", "app").OK()
		r.want("deployment/web", state, "2 web:1")
	}},
	{name: "a person scales what has lost its managers", only: 4, play: func(r *releaseRig) {
		web := func(image string) string { return workloadOf("Deployment", "app: web", image, "replicas: 2,") }
		r.Major3().Command("install", "app", r.chart(web("web:1"))).OK()
		r.Kubectl("patch", "deployment/web", "--type=merge", `--patch={"metadata":{"managedFields":[{}]}}`).OK()
		r.Kubectl("scale", "deployment/web", "--replicas=3").OK()
		for point := range 2 {
			if _, stopped := r.Killed(r.t, point, nil, "upgrade", "app", r.chart(web("web:2")), "--server-side=true"); !stopped {
				r.t.Fatalf("not stopped at point %d", point)
			}
		}
		for _, image := range []string{"web:2", "web:3"} {
			r.upgrade(web(image)).With("--server-side=true").OK()
			r.wantFinding("field-conflict lossy", ".spec.replicas")
			r.want("deployment/web", "{.spec.replicas} "+imagePath, "3 "+image)
		}
	}},
	{name: "nobody has touched what has lost its managers", only: 4, play: func(r *releaseRig) {
		web := func(image, cpu string) string {
			return r.chart(strings.Replace(workloadOf("Deployment", "app: web", image, ""), "name: web, image", "name: web, resources: {limits: {cpu: "+cpu+"}}, image", 1))
		}
		r.Major3().Command("install", "app", web("web:good", "1000m")).OK()
		failing := web("web:bad", "1000m")
		harness.Check(r.t, os.WriteFile(filepath.Join(failing, "templates/job.yaml"), []byte(jobOf("job", "")), 0o600))
		r.Major3().Command("upgrade", "app", failing).Fails("Required value")
		r.Kubectl("patch", "deployment/web", "--type=merge", `--patch={"metadata":{"managedFields":[{}]}}`).OK()
		r.want("deployment/web", imagePath, "web:bad")
		for _, cpu := range []string{"1000m", "2000m"} {
			r.shim("upgrade", "app", web("web:good", cpu), "--server-side=true").Env("CHARTSHIM_FAIL_ON=lossy").OK()
		}
		r.want("deployment/web", imagePath+" {..limits.cpu}", "web:good 2")
	}},
	{name: "a rollback by patch takes back a scale", only: 4, play: func(r *releaseRig) {
		web := workloadOf("Deployment", "app: web", "web:1", "replicas: 2,")
		r.install(web)
		r.Kubectl("scale", "deployment/web", "--replicas=3").OK()
		r.upgrade(web).OK()
		r.upgrade(web).With("--server-side=false").OK()
		r.Kubectl("scale", "deployment/web", "--replicas=4").OK()
		r.shim("rollback", "app", "2", "--server-side=false").OK()
		r.want("deployment/web", "{.spec.replicas}", "2")
	}},
	{name: "a retry applies as the failed try did", only: 4, play: func(r *releaseRig) {
		r.Major3().Command("install", "app", r.chart(settingsOf("1"))).OK()
		r.patchAs("kubectl-edit", "configmap/settings", `{"data":{"v":"edited"}}`)
		r.Command("upgrade", "app", r.chart(settingsOf("2")), "--server-side=true").Fails("conflict")
		r.refused(r.upgrade(settingsOf("2")))
		r.wantFinding("field-conflict unfixed", "kubectl-edit")
	}},
	{name: "a person edits", only: 4, play: func(r *releaseRig) {
		r.install(settingsOf("1"))
		r.patchAs("kubectl-edit", "configmap/settings", `{"data":{"v":"edited"}}`)
		r.refused(r.upgrade(settingsOf("1")))
		r.wantFinding("field-conflict unfixed", "kubectl-edit", "--force-conflicts")
	}},
	{name: "a dropped container has another manager's field", play: func(r *releaseRig) {
		web := workloadOf("Deployment", "app: web", "web:1", "")
		r.install(strings.Replace(web, "containers: [", "containers: [{name: side, image: side}, ", 1))
		r.patchAs("operator", "deployment/web", `{"spec":{"template":{"spec":{"containers":[{"name":"side","env":[{"name":"A","value":"a"}]}]}}}}`)
		r.upgrade(web).OK()
		if r.Major == 4 {
			r.wantFinding("field-conflict lossy", "side", "operator")
		}
		r.want("deployment/web", "{..containers[*].name}", "web")
	}},
}
