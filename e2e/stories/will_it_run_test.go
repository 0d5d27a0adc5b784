package stories

import (
	"fmt"
	"strings"
	"testing"
)

// A run stops where its pods, its hooks or its release's state would have it fail, and nowhere else.

func asUser(id int) workload {
	return workload{image: "web:2", container: fmt.Sprintf("securityContext: {runAsUser: %d}", id)}
}

func TestRefusedPodsStopARunThatNeedsThem(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(statefulSet(workload{}), deployment(workload{labels: "app: front"}))
		s.kubectl("annotate", "namespace", s.namespace, "openshift.io/sa.scc.uid-range=5000/100")
		s.enforce("", "pods", "object.spec.containers.all(c, c.?securityContext.?runAsUser.orValue(5000) >= 5000)",
			manifest("v1", "Pod", "probe", "spec: {containers: [{name: c, image: c, securityContext: {runAsUser: 1}}]}"))
		front := func(w workload) object {
			w.labels = "app: front"
			return deployment(w)
		}

		surging := s.chart(statefulSet(workload{}), front(asUser(1)))
		s.upgrade(surging, "--wait").stops(podRefusal).saying("wait for them in vain")
		recreated := asUser(1)
		recreated.spec = "replicas: 4"
		s.upgrade(s.chart(statefulSet(workload{}), front(recreated))).stops(podRefusal).saying("taken down first")
		s.upgrade(surging).goesThrough().finds(podRefusal, unfixed)

		next := s.chart(statefulSet(asUser(1)), front(asUser(5001)))
		s.upgrade(next).env(s.upgrade(next).stops(podRefusal).fix(`CHARTSHIM_ENABLE=[a-z-]+`)).goesThrough()
		s.want("statefulset/web", "..runAsUser", "")
		s.want("deployment/web", "..runAsUser", "5001")
	})
}

func TestAPolicyAgainstPodsByHandStopsNoWorkload(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.enforce("", "pods", "request.userInfo.username.startsWith('system:')", manifest("v1", "Pod", "probe", "spec: {containers: [{name: c, image: c}]}"))
		s.plan("install", "web", s.chart(deployment(workload{})), "--wait").goesThrough()
	})
}

func TestAPolicyThatSparesOneUserStillStopsWhatRanBefore(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(statefulSet(workload{}))
		s.enforce("", "pods", "request.userInfo.username == 'breakglass' || object.spec.containers[0].image != 'foreign'",
			manifest("v1", "Pod", "probe", "spec: {containers: [{name: c, image: foreign}]}"))
		s.upgrade(s.chart(statefulSet(workload{image: "foreign"}))).stops(podRefusal)
	})
}

func TestAValueOfTheWrongFormStopsTheRun(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(deployment(workload{}))
		s.upgrade(s.chart(deployment(workload{container: "resources: {limits: {memory: 2GB}}"}))).stops(serverRefusal)
		s.upgrade(s.chart(deployment(workload{}), manifest("v1", "Secret", "web", "data: {v: not base64}"))).stops(serverRefusal)
	})
}

func TestPodSecurityStopsOnlyWhatRanBefore(t *testing.T) {
	eachHelm(t, func(s *story) {
		privileged := func(image string) object {
			return statefulSet(workload{image: image, container: "securityContext: {privileged: true}"})
		}
		s.installed(statefulSet(workload{}))
		s.kubectl("label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce=baseline")
		s.eventually(func() error {
			if said := s.plan("upgrade", "web", s.chart(privileged("web:1"))).wait(); said.Code != 1 {
				return fmt.Errorf("the plan is: %s", said.Stdout)
			}
			return nil
		})
		s.upgrade(s.chart(privileged("web:1")), "--dry-run=client").stops(podSecurity)
		s.upgrade(s.chart(privileged("web:1"))).accepting(podSecurity).goesThrough()
		s.upgrade(s.chart(privileged("web:2"))).goesThrough().finds(podSecurity, unfixed)
	})
}

func TestQuotaCountsTheWholeRun(t *testing.T) {
	eachHelm(t, func(s *story) {
		asking := func(memory string) object {
			return statefulSet(workload{container: "resources: {requests: {memory: " + memory + "}}"})
		}
		s.installed(asking("3Gi"), pvc("data"))
		s.create(manifest("v1", "ResourceQuota", "q", "spec: {hard: {requests.memory: 4Gi, requests.storage: 2Gi, services.nodeports: 1}}"))
		// No controller counts here.
		s.patch("resourcequota/q", `{"status":{"hard":{"requests.memory":"4Gi","requests.storage":"2Gi","services.nodeports":"1"},`+
			`"used":{"requests.memory":"3Gi","requests.storage":"1Gi","services.nodeports":"0"}}}`, "--subresource=status")

		s.upgrade(s.chart(asking("5Gi"), pvc("data"))).stops(podRefusal).saying("requests.memory would grow by 2Gi")
		s.upgrade(s.chart(asking("3Gi"), pvc("data"), pvc("a"), pvc("b"))).stops(serverRefusal).saying("requests.storage would grow by 2Gi")
		s.upgrade(s.chart(asking("3Gi"), pvc("data"), service("type: NodePort"), service("type: LoadBalancer").named("other"))).stops(serverRefusal).saying("nodeports")
		s.upgrade(s.chart(asking("4Gi"), pvc("data"), pvc("a"))).env("CHARTSHIM_FAIL_ON=unfixed").goesThrough()
	})
}

func TestQuotaCountsTheDefaultsOfALimitRange(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(statefulSet(workload{}))
		s.create(manifest("v1", "LimitRange", "l", "spec: {limits: [{type: Container, defaultRequest: {cpu: 500m}}]}"), manifest("v1", "ResourceQuota", "q", "spec: {hard: {requests.cpu: 600m}}"))
		s.patch("resourcequota/q", `{"status":{"hard":{"requests.cpu":"600m"},"used":{"requests.cpu":"500m"}}}`, "--subresource=status")
		s.upgrade(s.chart(statefulSet(workload{container: "resources: {requests: {cpu: 700m}}"}))).stops(podRefusal)
		s.upgrade(s.chart(statefulSet(workload{container: "resources: {requests: {cpu: 200m}}"}))).goesThrough()
	})
}

func TestHookMustNotWaitForALaterObject(t *testing.T) {
	eachHelm(t, func(s *story) {
		job := func(key string) object {
			return manifest("batch/v1", "Job", "migrate", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c, "+
				"env: [{name: A, valueFrom: {configMapKeyRef: {name: web, key: "+key+"}}}]}]}}}").hook("pre-install,pre-upgrade")
		}
		early := func(weight string) object {
			return settings("1").hook("pre-install").annotated("helm.sh/hook-weight", weight)
		}
		s.shim("install", "web", s.chart(settings("1"), job("v"))).stops(missingReference).naming("ConfigMap/web")
		s.plan("install", "web", s.chart(early("1"), job("v"))).stops(missingReference)
		s.plan("install", "web", s.chart(early("-1"), job("v"))).goesThrough()

		s.installed(settings("1"))
		s.plan("upgrade", "web", s.chart(settings("2"), job("v"))).goesThrough()
		s.plan("upgrade", "web", s.chart(manifest("v1", "ConfigMap", "web", "data: {w: a}"), job("w"))).stops(missingReference).naming("the key w")
	})
}

func TestWhatAPodLacksIsAdvice(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.create(settings("1").named("live"))
		claim := manifest("v1", "PersistentVolumeClaim", "data", pvcSpec("1Gi", "storageClassName: absent"))
		needy := manifest("apps/v1", "Deployment", "web", "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: nobody, "+
			"volumes: [{name: idle, secret: {secretName: idle}}, {name: a, secret: {secretName: tls}}, {name: b, secret: {secretName: spare, optional: true}}, {name: c, persistentVolumeClaim: {claimName: data}}, "+
			"{name: d, projected: {sources: [{configMap: {name: live, items: [{key: v, path: v}, {key: w, path: w}]}}]}}], "+
			"containers: [{name: c, image: c, envFrom: [{configMapRef: {name: web}}], "+
			"volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: d, mountPath: /d}]}]}}}")
		var needs []string
		for _, advice := range s.shim("install", "web", s.chart(needy, claim, settings("1"))).goesThrough().report().Advice {
			what, _, _ := strings.Cut(strings.TrimPrefix(advice.Message, "it needs "), ",")
			needs = append(needs, what)
		}
		if got := strings.Join(needs, "; "); got != "ServiceAccount/nobody; Secret/tls; the key w of ConfigMap/live; StorageClass/absent" {
			s.t.Errorf("it needs %s", got)
		}
	})
}

func TestTheCommandThatFreesAReleaseWorks(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.chart(pvc("data"))
		s.upgrade(chart).stops(releaseState).saying("--install")
		s.plain("install", "web", chart)
		s.editRecord(`"status":"deployed"`, `"status":"pending-install"`)
		s.kubectl("label", "--overwrite", "secret/sh.helm.release.v1.web.v1", "status=pending-install")
		s.paste(s.upgrade(chart).stops(releaseState).fix("`(chartshim helm rollback web 1 .*)`"))
		s.upgrade(chart).goesThrough()
		s.wantAlive("pvc/data")
	})
}

func TestWhatIsInHelmsWayIsNamed(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		chart := s.installed(settings("1").hook("pre-install,pre-upgrade").annotated("helm.sh/hook-delete-policy", "hook-failed"), pvc("data"))
		s.paste(s.upgrade(chart).stops(releaseState).fix("`(kubectl .*)`"))
		s.upgrade(chart).goesThrough()

		own := s.namespace + "-own"
		withNamespace := []string{"install", "own", s.chart(namespace(own)), "--namespace", own, "--create-namespace"}
		s.paste(s.shim(withNamespace...).stops(releaseState).fix("`(kubectl .*)`"))
		s.shim(append(withNamespace, "--take-ownership")...).goesThrough()
	})
}
