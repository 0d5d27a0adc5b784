package stories

import (
	"fmt"
	"net/http"
	"testing"
)

// No data goes unasked. Where a story ends with a run that goes through, that is the nearest harmless one.

func TestDroppedPVCStopsUntilAccepted(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), pvc("data"), pvc("archive").kept())
		s.bind("data")
		s.bind("archive")
		next := s.chart(settings("2"))

		stop := s.upgrade(next).stops(dataLoss)
		stop.finds(dataLoss, unfixed)
		if found := stop.report().Findings; len(found) != 1 || found[0].Name != "data" {
			s.t.Fatalf("want one finding, for the PVC that would go: %+v", found)
		}
		s.upgrade(next).accepting(dataLoss + ":PersistentVolumeClaim/other").stops(dataLoss)
		s.upgrade(next).accepting(dataLoss + ":PersistentVolumeClaim/data").goesThrough()
		s.want("configmap/web", valuePath, "2")
		s.wantAlive("pvc/archive")
	})
}

func TestDroppedPersistentVolumeStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), manifest("v1", "PersistentVolume", s.namespace,
			"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: disk}}"))
		next := s.chart(settings("2"))
		s.upgrade(next).stops(dataLoss).naming(s.namespace)

		s.kubectl("annotate", "pv/"+s.namespace, "helm.sh/resource-policy=keep")
		s.upgrade(next).goesThrough()
		s.wantAlive("pv/" + s.namespace)
	})
}

func TestDroppedCRDWithObjectsStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), s.crd(v1(sizeField)))
		s.create(s.widget("v1", "size: 7"))
		next := s.chart(settings("2"))
		s.upgrade(next).stops(dataLoss).naming("widgets." + s.group)

		s.kubectl("delete", s.theWidget())
		s.upgrade(next).goesThrough()
		s.awaitGone(s.theCRD())
	})
}

func TestDroppedNamespaceWithAForeignObjectStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		app := s.namespace + "-app"
		s.installed(settings("1"), namespace(app), settings("1").in(app))
		s.create(settings("mine").named("notes").in(app))
		next := s.chart(settings("2"))
		s.upgrade(next).stops(dataLoss).naming(app)
		s.shim("uninstall", "web").stops(dataLoss).naming(app)

		s.kubectl("delete", "configmap/notes", "--namespace="+app)
		s.upgrade(next).goesThrough()
		s.wantTornDown(app)
	})
}

func (s *story) wantTornDown(name string) {
	s.t.Helper()
	if s.get("namespace/"+name, ".status.phase") == "Active" {
		s.t.Fatalf("the namespace %s is still there", name)
	}
}

func TestDroppedStatefulSetThatDeletesItsPVCsStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), database{retention: "whenDeleted: Delete"})
		s.bind("data-web-0")
		s.await("pvc/data-web-0", ".metadata.ownerReferences[*].kind", "StatefulSet")
		next := s.chart(settings("2"))
		s.upgrade(next).stops(dataLoss).naming("data-web-0")

		s.plain("upgrade", "web", s.chart(settings("1"), database{retention: "whenDeleted: Retain"}))
		s.await("pvc/data-web-0", ".metadata.ownerReferences[*].kind", "")
		s.upgrade(next).goesThrough()
		s.awaitGone("pod/web-0")
		s.wantAlive("pvc/data-web-0")
	})
}

func TestScalingDownThatDeletesAPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		scaledTo := func(replicas int) database { return database{replicas: replicas, retention: "whenScaled: Delete"} }
		s.installed(scaledTo(2))
		s.bind("data-web-1")
		s.upgrade(s.chart(scaledTo(1))).stops(dataLoss).naming("data-web-1")

		s.upgrade(s.chart(scaledTo(3))).goesThrough()
		s.want("statefulset/web", replicasPath, "3")
	})
}

func TestScalingDownThatRetainsPVCsGoesThrough(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(database{replicas: 2})
		s.bind("data-web-1")
		s.upgrade(s.chart(database{replicas: 1})).goesThrough()
		s.awaitGone("pod/web-1")
		s.wantAlive("pvc/data-web-1")
	})
}

func TestRenamedStatefulSetThatWouldStartEmptyStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(database{}.object().named("web-db"))
		s.bind("data-web-db-0")
		next := s.chart(database{}.object().named("db"))
		s.upgrade(next).stops(dataLoss).naming("data-web-db-0").finds(dataLoss, unfixed)

		s.upgrade(next).accepting(dataLoss).goesThrough()
		s.wantAlive("statefulset/db")
	})
}

func TestForeignPVCThatWouldFollowItsOwnerStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), settings("1").named("anchor"))
		s.create(pvc("theirs"))
		s.bind("theirs")
		s.patch("pvc/theirs", fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"anchor","uid":%q}]}}`, s.uid("configmap/anchor")))
		next := s.chart(settings("2"))
		s.upgrade(next).stops(dataLoss).naming("theirs")

		s.patch("pvc/theirs", `{"metadata":{"ownerReferences":null}}`)
		s.upgrade(next).goesThrough()
		s.wantAlive("pvc/theirs")
	})
}

func TestRollbackThatDeletesAPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"))
		s.plain("upgrade", "web", s.chart(settings("2"), pvc("ledger")))
		s.plain("upgrade", "web", s.chart(settings("3"), pvc("ledger")))
		s.bind("ledger")
		s.shim("rollback", "web", "1").stops(dataLoss).naming("ledger")

		s.shim("rollback", "web", "2").goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestAtomicInstallThatAdoptsAPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.create(pvc("ledger"))
		s.bind("ledger")
		chart := s.chart(pvc("ledger"))
		// A failure would uninstall the release, and the PVC with it.
		s.upgrade(chart, "--install", "--take-ownership", "--atomic", patience).stops(dataLoss).naming("ledger")

		s.upgrade(chart, "--install", "--take-ownership").goesThrough()
		s.want("pvc/ledger", `.metadata.annotations.meta\.helm\.sh/release-name`, "web")
	})
}

func TestCleanupOnFailThatWouldCostAReplacedStatefulSetItsPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(database{retention: "whenDeleted: Delete"})
		s.await("pvc/data-web-0", ".metadata.ownerReferences[*].kind", "StatefulSet")
		// Nobody lets this hook end, so the upgrade would fail.
		next := s.chart(database{retention: "whenDeleted: Delete", size: "2Gi"}, hookJob("post-upgrade", "smoke-test"))
		s.upgrade(next, "--cleanup-on-fail", "--timeout=3s").enabling(replaceImmutable).stops(dataLoss)
		s.wantAlive("pvc/data-web-0")
	})
}

func TestHookThatDeletesAPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.installed(settings("1"), pvc("ledger").hook("pre-install,pre-upgrade"))
		s.upgrade(chart, patience).stops(destructiveHook).naming("ledger")
	})
}

func TestAtomicRollbackWhoseStoredHookDeletesAPVCStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), pvc("ledger").hook("pre-install,pre-rollback"))
		next := s.chart(settings("2"))
		s.upgrade(next, "--atomic", patience).stops(destructiveHook).naming("ledger")

		s.upgrade(next, "--atomic", "--no-hooks", patience).goesThrough()
		s.wantAlive("pvc/ledger")
	})
}

func TestAtomicRollbackMayMakeAStoredHookAnew(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), secret("key", `"first"`).kept().hook("pre-install,pre-rollback"))
		s.upgrade(s.chart(settings("2")), "--atomic", patience).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestKeptSecretHookWhoseDataChangesStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		keyOf := func(value string) object { return secret("signing-key", value).kept().hook("pre-install,pre-upgrade") }
		s.installed(settings("1"), keyOf(`"first"`))
		s.upgrade(s.chart(settings("2"), keyOf("randAlphaNum 16"))).stops(destructiveHook, dataLoss).naming("signing-key")

		s.upgrade(s.chart(settings("2"), keyOf(`"first"`))).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestUninstallStopsForAKeepThatIsOnlyLive(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), pvc("ledger"))
		s.bind("ledger")
		s.kubectl("annotate", "pvc/ledger", "helm.sh/resource-policy=keep")
		s.shim("uninstall", "web").stops(dataLoss).naming("ledger")
	})
}

func TestUninstallStopsForAnotherReleasesObjectInAMovedGroup(t *testing.T) {
	eachHelmInTurn(t, func(s *story) {
		for release, group := range map[string]string{"old": "traefik.containo.us", "new": "traefik.io"} {
			middleware := manifest(group+"/v1alpha1", "Middleware", "strip", "spec: {stripPrefix: {prefixes: [/a]}}")
			crd := s.define(definition{group: group, kind: "Middleware", versions: []version{
				{name: "v1alpha1", properties: "stripPrefix: {type: object, properties: {prefixes: {type: array, items: {type: string}}}}"},
			}})
			s.plain("install", release, s.chart(inCRDs(crd), middleware))
		}
		s.kubectl("delete", "crd/middlewares.traefik.containo.us")
		s.eventually(func() error { return s.answers("/apis/traefik.containo.us", http.StatusNotFound) })
		s.forgetAPIs()
		s.shim("uninstall", "old").stops(dataLoss).naming("strip")
	})
}

func TestObjectHiddenBehindAGoneBuiltInAPIStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), cronJob("batch/v1"))
		s.editRecord("batch/v1", "batch/v1beta1")
		next := s.chart(settings("2"), ifServed(cronJob("batch/v1beta1")))
		s.plainRefuses("no matches for kind", "upgrade", "web", next)
		s.upgrade(next).stops(dataLoss).naming("backup")
	})
}

func TestObjectHiddenBehindAGoneCustomAPIStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		alpha := version{name: "v1alpha1", properties: sizeField}
		hidden := ifServed(s.widget("v1alpha1", "size: 7"))
		s.create(s.crd(alpha, v1(sizeField)))
		s.awaitAdmitted(s.widget("v1alpha1", ""))
		chart := s.installed(settings("1"), hidden)
		s.wantAlive(s.theWidget())

		alpha.unserved = true
		s.replace(s.crd(alpha, v1(sizeField)))
		s.eventually(func() error { return s.answers("/apis/"+s.group+"/v1alpha1", http.StatusNotFound) })
		s.forgetAPIs()
		s.upgrade(chart).stops(dataLoss).naming("web")

		s.upgrade(s.chart(settings("2"))).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestAdoptionThatPrunesAStoredFieldStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), inCRDs(s.crd(v1("config: {type: object, additionalProperties: {type: string}}"))))
		s.create(s.widget("v1", "config: {host: a}"))
		next := s.chart(settings("2"), s.crd(v1("config: {type: string}")))
		s.plainRefuses("invalid ownership metadata", "upgrade", "web", next)
		s.upgrade(next).stops(dataLoss)
		s.want(s.theWidget(), ".spec.config.host", "a")
	})
}

func TestInstallDoesNotApplyAnOlderCRDOverStoredFields(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		s.installed(settings("1"), inCRDs(s.crd(v1(sizeField, shadeField))))
		s.create(s.widget("v1", "size: 1, shade: red"))
		older := s.chart(settings("1").named("second"), inCRDs(s.crd(v1(sizeField))))
		// For an install, auto means true.
		s.shim("upgrade", "--install", "second", older, "--server-side=auto").goesThrough().saying("kept it from Helm 4")
		s.want(s.theWidget(), ".spec.shade", "red")
	})
}

func TestCRDUpdateThatDropsAVersionInUseStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		older := s.installed(settings("1"), inCRDs(s.crd(v1(sizeField))))
		newer, widget := s.crd(version{name: "v2", properties: sizeField}, v1(sizeField)), s.widget("v2", "size: 1")
		s.replace(newer)
		s.awaitAdmitted(widget)
		s.plain("install", "second", s.chart(inCRDs(newer), widget))
		s.upgrade(older).enabling(updateCRDs).stops(dataLoss)
	})
}

func TestCRDUpdateThatDropsTheConversionWebhookIsNotMade(t *testing.T) {
	eachHelmAlone(t, func(s *story) {
		// The Service does not exist, so only the stored version can be read.
		webhook := "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], " +
			"clientConfig: {service: {namespace: " + s.namespace + ", name: absent}}}}"
		chartWith := func(conversion string, properties ...string) string {
			return s.chart(settings("1"), inCRDs(s.define(definition{group: s.group, kind: "Widget", spec: conversion,
				versions: []version{{name: "v1alpha1", properties: sizeField}, v1(properties...)}})))
		}
		s.plain("install", "web", chartWith(webhook, sizeField))
		s.create(s.widget("v1", "size: 7"))
		s.upgrade(chartWith("conversion: {strategy: None}", sizeField, shadeField)).enabling(updateCRDs).goesThroughOrStops(dataLoss)
		s.want(s.theCRD(), ".spec.conversion.strategy", "Webhook")

		s.upgrade(chartWith(webhook, sizeField, shadeField)).enabling(updateCRDs).goesThrough()
		s.want(s.theCRD(), ".spec.conversion.strategy", "Webhook")
		s.want(s.theCRD(), ".spec.versions[1]..shade.type", "string")
	})
}

func TestReplacementOfAKeptObjectStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.installed(secret("signing-key", "randAlphaNum 16").kept().immutable())
		s.upgrade(chart).enabling(replaceImmutable).stops(dataLoss).naming("signing-key")
	})
}

func TestReplacementThatAFinalizerWouldHoldStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1").immutable())
		s.patch("configmap/web", `{"metadata":{"finalizers":["example.com/in-use"]}}`)
		next := s.chart(settings("2").immutable())
		s.upgrade(next, "--timeout=3s").enabling(replaceImmutable).stops(unsafeReplacement...)
		s.shim("rollback", "web", "1").goesThrough()

		s.patch("configmap/web", `{"metadata":{"finalizers":null}}`)
		s.upgrade(next, patience).enabling(replaceImmutable).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestReplacementOfAServiceWithHandWrittenEndpointsStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(service())
		// The server deletes these with the Service, though they have no owner.
		s.create(manifest("v1", "Endpoints", "web", "subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]"))
		headless := s.chart(service("clusterIP: None"))
		s.upgrade(headless, patience).enabling(replaceImmutable).stops(unsafeReplacement...)

		s.kubectl("delete", "endpoints/web")
		s.upgrade(headless, patience).enabling(replaceImmutable).goesThrough()
		s.want("service/web", ".spec.clusterIP", "None")
	})
}

func TestReplacementLeavesAStoppedWorkloadStopped(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(deployment(workload{}))
		s.kubectl("scale", "deployment/web", "--replicas=0")
		s.upgrade(s.chart(deployment(workload{labels: "app: site"})), patience).enabling(replaceImmutable).goesThroughOrStops(unsafeReplacement...)
		s.want("deployment/web", replicasPath, "0")
	})
}

func TestHookWhosePVCsGoWithItStops(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		chart := s.installed(settings("1"), database{retention: "whenDeleted: Delete"}.object().hook("pre-install,pre-upgrade"))
		s.bind("data-web-0")
		s.upgrade(chart).stops(dataLoss).naming("data-web-0")
		s.upgrade(chart, "--no-hooks").goesThrough()
	})
}

func TestDatabaseThatLosesItsPersistenceStops(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(database{}, settings("1"))
		s.bind("data-web-0")
		s.upgrade(s.chart(deployment(workload{}))).stops(dataLoss).naming("data-web-0")
		s.upgrade(s.chart(settings("2"))).goesThrough()
	})
}
