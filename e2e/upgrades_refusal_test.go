package e2e

import (
	"encoding/base64"
	"os"
	"strings"

	"github.com/chartshim/chartshim/e2e/harness"
)

var refusalStories = []upgradeStory{
	{name: "one run names every refusal", play: func(r *releaseRig) {
		r.install(settingsOf("1"))
		r.refused(r.upgrade(settingsOf("2"), serviceOf("ports: [{port: 99999}]"), workloadOf("Deployment", "app: web", "web:1", "replicas: -1,")))
		r.wantFinding("server-refusal unfixed", "templates/all.yaml Service", "spec.ports[0].port", "chart's values")
		r.wantFinding("server-refusal unfixed", "templates/all.yaml Deployment", "spec.replicas")
	}},
	{name: "no refusal shows a value", play: func(r *releaseRig) {
		manifests := func(value string) []string {
			withEnv := strings.NewReplacer("image:", "env: [{name: A, value: "+value+"}], image:")
			return []string{
				withEnv.Replace(jobOf("setup", harness.StuckImage)),
				withEnv.Replace(manifestOf("v1", "Pod", "one", "spec: {containers: [{name: c, image: c}]}")),
				manifestOf("v1", "Secret", "fixed", "immutable: true\nstringData: {a: "+value+"}"),
			}
		}
		r.install(manifests("hushOld")...)
		said := r.refused(r.upgrade(append(manifests("hushNew"),
			manifestOf("v1", "Secret", "docker", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hushJSON}"),
			manifestOf("v1", "Secret", "plain", "data: {a: 'hush!'}"),
			manifestOf("v1", "Secret", "number", "stringData: {a: 7654321}"),
			manifestOf("v1", "Secret", "list", "stringData: {a: [hushList]}"),
			manifestOf("v1", "Pod", "number", "spec: {containers: [{name: c, image: c, env: [{name: A, value: 7654321}]}]}"),
			manifestOf("v1", "Pod", "map", "spec: {containers: [{name: c, image: c, env: {A: hushMap}}]}"),
			manifestOf("v1", "Pod", "keyless", "spec: {containers: [{name: c, image: c, env: [{value: hushKeyless}]}]}"),
			manifestOf("v1", "Pod", "text", "spec: {containers: [{name: c, image: c, env: ['A=hushText']}]}"),
		)...))
		wantText(r.t, said, "Job/setup", "Pod/one", "Secret/fixed", "Secret/docker", "Secret/plain", "Secret/number", "Secret/list", "Pod/number", "Pod/map", "Pod/keyless", "Pod/text")
		report, err := os.ReadFile(r.report)
		harness.Check(r.t, err)
		for _, value := range []string{"hush", "7654321", "7.654321", base64.StdEncoding.EncodeToString([]byte("hus"))} {
			if strings.Contains(said+string(report), value) {
				r.t.Errorf("%s is shown:\n%s", value, said)
			}
		}
	}},
	{name: "an undeclared field", only: 4, play: func(r *releaseRig) {
		r.refused(r.upgrade(workloadOf("Deployment", "app: web", "web:1", "enabled: true,")))
		r.wantFinding("server-refusal unfixed", "undeclared-field")
	}},
	{name: "an object of no release", play: func(r *releaseRig) {
		r.Kubectl("create", "configmap", "settings").OK()
		r.refused(r.upgrade(settingsOf("1")))
		r.wantFinding("ownership unfixed", "--take-ownership")
		r.upgrade(settingsOf("1")).With("--take-ownership").OK()
	}},
	{name: "a namespace that is a hook", play: func(r *releaseRig) {
		hook := manifestOf("v1", "Namespace", hookNamed(r.Namespace+"-addons", "post-install,post-upgrade"), "")
		r.install(hook, settingsOf("1"))
		if r.readOnly(r.upgrade(hook, settingsOf("1")).Env("CHARTSHIM_FAIL_ON=unfixed")).Code == 0 {
			r.t.Error("the run went on")
		}
		r.wantFinding("destructive-hook unfixed")
	}},
	{name: "a namespace, CRD and role of the same run", play: func(r *releaseRig) {
		api, other := r.Namespace+".example.com", r.Namespace+"-other"
		chart := appChart(r.t, map[string]string{
			"crds/gadget.yaml": manifestOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets."+api, "spec: {group: "+api+
				", scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"),
			"templates/all.yaml": manifestOf(api+"/v1", "Gadget", "one", "") + settingsOf("1") +
				manifestOf("v1", "Namespace", other, "") + manifestOf("v1", "ConfigMap", "there, namespace: "+other, ""),
		})
		r.shim("install", "app", chart, "--namespace="+r.Namespace+"-new", "--create-namespace").Env("CHARTSHIM_FAIL_ON=unfixed").OK()
		r.limit("[{apiGroups: ['', rbac.authorization.k8s.io], resources: [secrets, pods, roles, rolebindings], verbs: [get, list, create, update, patch]}]")
		r.upgrade(roleOf("reader"), bindingOf("reader", "someone")).Env("CHARTSHIM_FAIL_ON=unfixed").OK()
		r.refused(r.upgrade(roleOf("reader"), bindingOf("reader", "someone"), settingsOf("1")))
		r.wantFinding("server-refusal unfixed", "ConfigMap", "have that permission granted")
	}},
	{name: "pods would be refused", play: func(r *releaseRig) {
		web := workloadOf("Deployment", "app: web", "web:1", "")
		r.Kubectl("label", "namespace", r.Namespace, "pod-security.kubernetes.io/enforce=restricted").OK()
		r.upgrade(web).OK()
		r.wantFinding("pod-security unfixed", "restricted", "runAsNonRoot")
		r.limit(editRights) // which do not let the label be read
		r.upgrade(workloadOf("Deployment", "app: web", "web:2", "")).OK()
		r.wantFinding("pod-security unfixed", "restricted", "runAsNonRoot")
	}},
	{name: "the flags work in each mode", play: func(r *releaseRig) {
		web, chartshim := workloadOf("Deployment", "app: web", "web:1", ""), harness.Chartshim(r.t)
		chart := appChart(r.t, map[string]string{"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\nkubeVersion: <1.25.0-0\n", "templates/web.yaml": web})
		for _, args := range [][]string{
			{"template", "app", chart, "--kube-version=1.34"},
			{"check", chart, "--kube-version=1.34"},
			{"helm", "template", "app", chart, "--kube-version=1.34"},
			{"helm", "install", "app", chart},
			{"helm", "upgrade", "app", chart},
		} {
			refusal := r.readOnly(r.Program(chartshim, args...))
			if wantText(r.t, refusal.Stdout+refusal.Stderr, "ignore-kube-version"); refusal.Code == 0 {
				r.t.Errorf("%s passed over the constraint", args)
			}
			result := r.Program(chartshim, args...).Env("CHARTSHIM_IGNORE_KUBE_VERSION=true", "CHARTSHIM_POD_SECURITY=restricted").Run()
			if wantText(r.t, result.Stdout+result.Stderr, "all the same", "restricted will refuse"); result.Code != 0 && args[0] != "check" {
				r.t.Errorf("%s: exit %d\n%s", args, result.Code, result.Stderr)
			}
		}
		r.reporting(r.Program(chartshim, "--kube-version=1.34", "--pod-security=restricted")).Stdin(web).OK()
		r.wantFinding("pod-security unfixed")
	}},
	{name: "the filter foresees the same", play: func(r *releaseRig) {
		r.install(workloadOf("Deployment", "app: old", "web:1", ""))
		r.Kubectl("create", "configmap", "settings").OK()
		r.Kubectl("label", "namespace", r.Namespace, "pod-security.kubernetes.io/enforce=restricted").OK()
		r.readOnly(r.reporting(r.Program(harness.Chartshim(r.t), "--from-cluster", "--namespace="+r.Namespace)).
			Stdin(workloadOf("Deployment", "app: new", "web:2", "") + settingsOf("1") + serviceOf("ports: [{port: 99999}]")))
		for _, rule := range []string{"immutable-field", "ownership", "server-refusal", "pod-security"} {
			r.wantFinding(rule + " unfixed")
		}
		asAnother := r.Program(harness.Chartshim(r.t), "--from-cluster", "--namespace="+r.Namespace, "--helm-release=another")
		wantText(r.t, asAnother.Stdin(workloadOf("Deployment", "app: old", "web:1", "")).Succeeds().Stderr, "Deployment/web: ownership: unfixed")
	}},
}
