package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/chartshim/chartshim/e2e/harness"
)

// afterThePlan returns a KUBECONFIG variable under which another party acts once the plan is
// made: just before the wrapper's third read of an object, since each of its two plans makes one.
func (r *releaseRig) afterThePlan(object string, act func()) string {
	var reads atomic.Int32
	return r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.UserAgent() == "chartshim" && request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, object) && reads.Add(1) == 3 {
			act()
		}
		next.ServeHTTP(w, request)
	})
}

func running(command *harness.Cmd) func() { return func() { command.Run() } }

func webWith(image, env string) string {
	return strings.Replace(workloadOf("Deployment", "app: web", image, ""), "{name: web, image", "{name: web, env: ["+env+"], image", 1)
}

const changedMeanwhile = "someone else has changed it"

var raceStories = []upgradeStory{
	{name: "a StatefulSet is scaled before its replacement", play: func(r *releaseRig) {
		r.install(versioned("StatefulSet", "1", claimsOf("1Gi")))
		uid := r.get("statefulset/web", uidPath)
		scale := r.afterThePlan("/statefulsets/web", running(r.Kubectl("scale", "statefulset/web", "--replicas=3")))
		r.upgrade(versioned("StatefulSet", "1", claimsOf("2Gi"))).Env(replacing, scale).Fails(changedMeanwhile)
		r.want("statefulset/web", uidPath+" {.spec.replicas}", uid+" 3")
		r.wantNoCopies()
	}},
	{name: "a run that is overtaken undoes no replacement of the other", only: 3, play: func(r *releaseRig) {
		fixed := func(v string) string { return settingsOf(v) + "immutable: true\n" }
		r.install(fixed("old"))
		// The other run may not delete its copy of the old object, which so stays as during a hook.
		other := r.Wrapped("upgrade", "app", r.chart(fixed("new"))).Env(replacing, r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if request.Method == http.MethodDelete && strings.Contains(request.URL.Path, "chartshim.replaced") {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, request)
		}))
		r.upgrade(fixed("new")).Env(replacing, r.afterThePlan("/configmaps/settings", running(other))).Fails("nothing was changed")
		r.want("configmap/settings", "{.data.v}", "new")
	}},
	{name: "a field is set by hand before its handover", only: 4, play: func(r *releaseRig) {
		r.install(settingsOf("1"))
		r.Kubectl("patch", "configmap/settings", "--type=merge", `--patch={"metadata":{"managedFields":[{}]}}`).OK()
		edit := r.afterThePlan("/configmaps/settings", running(r.Kubectl("patch", "configmap/settings", `--patch={"data":{"v":"by hand"}}`)))
		r.upgrade(settingsOf("1")).Env(edit).Fails(changedMeanwhile)
		r.upgrade(settingsOf("1")).OK()
		r.want("configmap/settings", "{.data.v}", "by hand")
	}},
	{name: "a map that the chart leaves empty is filled before its handover", only: 4, play: func(r *releaseRig) {
		open := manifestOf("v1", "ConfigMap", "settings, annotations: {}", "data: {}")
		r.install(open)
		r.Kubectl("patch", "configmap/settings", "--type=merge", `--patch={"metadata":{"managedFields":[{}]}}`).OK()
		fill := r.afterThePlan("/configmaps/settings", running(r.Kubectl("patch", "configmap/settings", `--patch={"metadata":{"annotations":{"a":"b"}},"data":{"v":"theirs"}}`)))
		r.upgrade(open).Env(fill).OK()
		r.want("configmap/settings", "{.data.v}", "theirs")
	}},
	{name: "an entry that reads a duplicate is added before the dedupe", only: 3, play: func(r *releaseRig) {
		r.install(webWith("web:1", "{name: A, value: one}, {name: A, value: two}"))
		add := r.afterThePlan("/deployments/web", running(r.Kubectl("patch", "deployment/web", "--type=json",
			`--patch=[{"op":"add","path":"/spec/template/spec/containers/0/env/1","value":{"name":"X","value":"$(A)"}}]`)))
		r.upgrade(webWith("web:2", "{name: A, value: two}")).Env(add).Fails(changedMeanwhile)
		r.want("deployment/web", "{..env[*].value}", "one $(A) two")
	}},
}
