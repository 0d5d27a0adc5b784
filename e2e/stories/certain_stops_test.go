package stories

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// A stop is certain, and so is its absence.

func TestInstallOfANameInUseWritesNothing(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), inCRDs(s.crd(v1(sizeField))))
		next := s.chart(settings("2"), inCRDs(s.crd(v1(sizeField, shadeField))))
		s.shim("install", "web", next).enabling(updateCRDs).refuses().saying("in use")
	})
}

func TestForceConflictsOnAClientSideReleaseWritesNothingAndNamesTheFix(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		s.installedAsByHelm3(settings("1"))
		next := s.chart(settings("2"))
		s.upgrade(next, "--install", "--force-conflicts").refuses().saying("--server-side=true")

		s.upgrade(next, "--install", "--force-conflicts", "--server-side=true").goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestHookThatMayWriteNothingLiftsNoStop(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), deployment(workload{}))
		next := s.chart(settings("2"), deployment(workload{labels: "app: site"}), hookJob("pre-upgrade", "migrate"))
		s.upgrade(next, patience).asHook(nothing).stops(immutableField)
	})
}

func TestHookThatMayUpdateTheCRDLiftsItsRejection(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(inCRDs(s.crd(v1("mode: {type: string, enum: [a]}"))), s.widget("v1", "mode: a"))
		crd, widget := s.crd(v1("mode: {type: string, enum: [a, b]}", sizeField)), s.widget("v1", "mode: b, size: 1")
		next := s.chart(inCRDs(crd), widget,
			s.hookJobThatMayWrite("apiextensions.k8s.io", "customresourcedefinitions", "pre-upgrade", "apply, -f, /crds"))
		s.upgrade(next, patience).asHook(func() {
			s.replace(crd)
			s.awaitAdmitted(widget)
		}).goesThrough()
		s.want(s.theWidget(), ".spec['mode','size']", "b 1")
	})
}

func TestPVCGrowsInTheRunThatLetsItsClassExpand(t *testing.T) {
	eachHelm(t, func(s *story) {
		chartWith := func(expands, size string) string {
			return s.chart(
				manifest("storage.k8s.io/v1", "StorageClass", s.namespace, "provisioner: example.com/disks\nallowVolumeExpansion: "+expands),
				manifest("v1", "PersistentVolumeClaim", "data", pvcSpec(size, "storageClassName: "+s.namespace)))
		}
		s.plain("install", "web", chartWith("false", "1Gi"))
		s.bind("data")
		s.upgrade(chartWith("true", "2Gi")).goesThrough()
		s.want("pvc/data", ".spec.resources.requests.storage", "2Gi")
	})
}

func TestRejectedMergeOfALiveDuplicateBlocksNoUpgrade(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installedAsByHelm3(deployment(workload{container: envTwice}))
		// chartshim's own write would still have the old image.
		s.enforce("apps", "deployments", "object.spec.template.spec.containers.all(c, c.image != 'web:1')", deployment(workload{}))
		s.upgrade(s.chart(deployment(workload{container: envTwice, image: "web:2"}))).goesThrough()
		s.want("deployment/web", imagePath, "web:2")
		s.want("deployment/web", envPath+"[-1:]['name','value']", "A x")
	})
}

func TestServerRefusalCanBeAccepted(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"))
		// Only the dry run is refused, so the user knows better than chartshim can.
		s.enforce("", "configmaps", "!request.dryRun", settings("2"))
		next := s.chart(settings("2"))
		s.upgrade(next).stops(serverRefusal).saying("against the house rules")

		s.upgrade(next).accepting(serverRefusal).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestInstallIsRepairedWithAnUnreadableStorageDriver(t *testing.T) {
	eachHelm(t, func(s *story) {
		// With this driver Helm needs a file of releases, and applies nothing: only its output shows the repair.
		releases := filepath.Join(harness.Files(s.t, map[string]string{"releases.yaml": "[]"}), "releases.yaml")
		s.setenv("HELM_DRIVER=memory", "HELM_MEMORY_DRIVER_DATA="+releases)
		chart := s.chart(deployment(workload{container: envTwice}))
		if release := s.plain("install", "web", chart, "--output=json"); strings.Count(release, "name: A") != 2 {
			s.t.Fatalf("plain Helm should keep both entries of A:\n%s", release)
		}

		install := s.shim("install", "web", chart, "--output=json").goesThrough()
		install.finds(duplicateEnv, fixed)
		if release := install.wait().Stdout; strings.Count(release, "name: A") != 1 {
			s.t.Fatalf("want one entry of A:\n%s", release)
		}
	})
}
