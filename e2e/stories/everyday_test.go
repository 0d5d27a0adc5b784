package stories

import (
	"fmt"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// A false stop is a fault too: each of these runs must go through.

func TestOrdinaryDeletionsGoThrough(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), pvc("data"), settings("1").named("extra"), deployment(workload{}), s.crd(v1(sizeField)))
		s.bind("data")
		s.upgrade(s.chart(settings("2"), pvc("data"))).goesThrough()
		s.awaitGone("configmap/extra")
		s.shim("uninstall", "web").goesThrough()
		s.awaitGone("pvc/data")
	})
}

func TestATextThatEndsADocumentIsNoChange(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.installed(manifest("v1", "ConfigMap", "web", "immutable: true\ndata:\n  v: |\n    text"), settings("1").named("next"))
		s.upgrade(chart).goesThrough().saying("0 to update")
		s.post("upgrade", "web", chart).goesThrough()
	})
}

func TestAccountOfOneNamespaceCanDoAllThatHelmCan(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.kubectl("create", "role", "ci", "--verb=*", "--resource=secrets,configmaps,persistentvolumeclaims,deployments.apps,replicasets.apps")
		s.kubectl("create", "rolebinding", "ci", "--role=ci", "--user=ci")
		s.eventually(func() error { return failure(s.helm.Kubectl("auth", "can-i", "create", "secrets", "--as=ci").Run()) })
		s.setenv("HELM_KUBEASUSER=ci")
		chartOf := func(tag string) string {
			return s.chart(deployment(workload{image: "web:" + tag}), settings(tag).named("only-"+tag), pvc("data"))
		}

		s.upgrade(chartOf("1"), "--install", "--wait", patience).binding("data").goesThrough()
		s.upgrade(chartOf("2")).goesThrough()
		s.awaitGone("configmap/only-1")
		s.shim("rollback", "web").goesThrough()
		s.want("deployment/web", imagePath, "web:1")
		s.shim("uninstall", "web").goesThrough()
		s.awaitGone("deployment/web")
	})
}

func TestUnrelatedAPIThatIsDownBlocksNothing(t *testing.T) {
	eachHelmAlone(t, func(s *story) {
		s.installed(settings("1").named("old"), deployment(workload{}))
		name := "v1." + s.group
		s.deleteAtEnd("/apis/apiregistration.k8s.io/v1/apiservices/" + name)
		s.create(manifest("apiregistration.k8s.io/v1", "APIService", name, fmt.Sprintf("spec: {group: %s, version: v1, "+
			"groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: %s, name: absent}}", s.group, s.namespace)))
		s.await("apiservice/"+name, ".status.conditions[*].status", "False")

		s.upgrade(s.chart(settings("2"))).goesThrough()
		s.awaitGone("deployment/web")
		s.shim("rollback", "web").goesThrough()
		s.want("configmap/old", valuePath, "1")
		s.shim("uninstall", "web").goesThrough()
		s.awaitGone("configmap/old")
	})
}

func TestAtomicRunMayCreateAPVC(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.upgrade(s.chart(pvc("data")), "--install", "--atomic", patience).binding("data").goesThrough()
		s.upgrade(s.chart(pvc("data"), pvc("logs")), "--install", "--atomic", "--cleanup-on-fail", patience).binding("logs").goesThrough()
		s.want("pvc/logs", ".status.phase", "Bound")
	})
}

func TestFlagsAndFaultsThatHarmNothingGoThrough(t *testing.T) {
	eachHelm(t, func(s *story) {
		crd := inCRDs(s.crd(v1(sizeField)))
		chartWith := func(parts ...part) string { return s.chart(append(parts, pvc("data"), crd)...) }
		flags := []string{"--install"}
		if s.helm.Major == 4 {
			flags = append(flags, "--server-side=auto")
		}
		s.upgrade(chartWith(settings("1")), flags...).goesThrough()
		s.bind("data")
		s.upgrade(chartWith(settings("2")), "--cleanup-on-fail").goesThrough()
		s.upgrade(chartWith(settings("3"))).despite(oneFailedRead("configmaps")).goesThrough()
		s.want("configmap/web", valuePath, "3")
		if s.helm.Major == 4 {
			s.upgrade(chartWith(settings("4"), dashes())).env(s.helmThatChokesOnDashes()).goesThrough()
			s.want("configmap/board", valuePath, dashedLine)
		}
	})
}

func TestHooksAreMadeAnewAlsoAfterAnUninstall(t *testing.T) {
	eachHelm(t, func(s *story) {
		const events = "pre-install,pre-upgrade"
		chart := s.chart(settings("1"), secret("early", `"x"`).hook(events), manifest("v1", "ServiceAccount", "early", "").hook(events))
		s.shim("install", "web", chart).goesThrough()
		s.upgrade(chart).goesThrough()
		s.shim("uninstall", "web", "--keep-history").goesThrough()
		s.upgrade(chart, "--install").goesThrough()
		s.want("configmap/web", valuePath, "1")
		s.shim("uninstall", "web").goesThrough()
		s.shim("uninstall", "web", "--ignore-not-found").goesThrough()
	})
}

func TestNearlyFullQuotaBlocksNoRollingUpdate(t *testing.T) {
	eachHelm(t, func(s *story) {
		withImage := func(image string) object {
			return statefulSet(workload{image: image, container: "resources: {requests: {memory: 3Gi}}"})
		}
		// The server counts up. This stands in for the controller that counts down, which stalls while CRDs come and go.
		emptyQuota := func() {
			s.patch("quota/memory", `{"status":{"hard":{"requests.memory":"4Gi"},"used":{"requests.memory":"0"}}}`, "--subresource=status")
		}
		s.kubectl("create", "quota", "memory", "--hard=requests.memory=4Gi")
		emptyQuota()
		s.installed(withImage("web:1"))
		s.await("quota/memory", `.status.used.requests\.memory`, "3Gi")

		// A second pod does not fit, but the old one goes first.
		s.upgrade(s.chart(withImage("web:2"))).env("CHARTSHIM_FAIL_ON=unfixed").goesThrough()
		emptyQuota()
		s.await("pod/web-0", ".spec.containers[0].image", "web:2")
	})
}

func TestRollbackAndUninstallNeedNoConfigFile(t *testing.T) {
	eachHelm(t, func(s *story) {
		configured := harness.Files(s.t, map[string]string{
			".chartshim.yaml": "apiVersion: chartshim/v1\nkind: Config\nimages: [{name: web, newName: mirror.example.com/web}]\n",
		})
		s.shim("install", "web", s.chart(deployment(workload{}))).from(configured).goesThrough()
		s.upgrade(s.chart(deployment(workload{image: "web:2"}))).from(configured).goesThrough()
		s.shim("rollback", "web").goesThrough()
		s.want("deployment/web", imagePath, "mirror.example.com/web:1")
		s.shim("uninstall", "web").goesThrough()
		s.awaitGone("deployment/web")
	})
}

func TestPVCThatALaterPostRendererRenamesIsNotDropped(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		chain := "--post-renderer=" + s.script(`repaired=$("`+harness.Chartshim(s.t)+`" --kube-version 1.34) || exit
printf '%s\n' "$repaired" | sed 's/^  name: /&prod-/'`)
		s.plain("install", "web", s.chart(settings("1"), pvc("data")), chain)
		s.bind("prod-data")
		s.plain("upgrade", "web", s.chart(settings("2"), pvc("data")), chain)
		s.want("configmap/prod-web", valuePath, "2")
	})
}

func TestUninstallTearsDownTheReleasesOwnNamespace(t *testing.T) {
	eachHelm(t, func(s *story) {
		app := s.namespace + "-app"
		s.shim("install", "web", s.chart(namespace(app), deployment(workload{}).in(app)), "--wait", patience).goesThrough()
		// Kubernetes puts these into each namespace, by controllers that do not run here.
		s.create(manifest("v1", "ServiceAccount", "default", "").in(app), manifest("v1", "ConfigMap", "kube-root-ca.crt", "").in(app))
		s.shim("uninstall", "web").goesThrough()
		s.wantTornDown(app)
	})
}

func TestOneUninstallMayTakeACRDWithItsUsers(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(s.crd(v1(sizeField)))
		s.awaitAdmitted(s.widget("v1", ""))
		s.forgetAPIs()
		s.plain("install", "app", s.chart(s.widget("v1", "size: 1")))
		s.shim("uninstall", "web").stops(dataLoss)
		s.shim("uninstall", "app", "web").goesThrough()
	})
}
