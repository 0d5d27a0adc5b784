package stories

import (
	"net/http"
	"testing"
	"time"
)

// Unknown is not absent.

func TestFailedReadOfAnAdoptedCRDIsRetried(t *testing.T) {
	eachHelm(t, func(s *story) {
		adopting := s.adoptCRD()
		s.upgrade(adopting).despite(oneFailedRead("customresourcedefinitions")).goesThrough()
		s.want(s.theCRD(), `.metadata.annotations.helm\.sh/resource-policy`, "keep")
		s.shim("uninstall", "web").goesThroughOrStops(dataLoss)
		s.wantAlive(s.theCRD())
		s.want(s.theWidget(), ".spec.size", "7")
	})
}

// adoptCRD moves a CRD that has a user's object from crds/ into the templates, and returns the new chart.
func (s *story) adoptCRD() string {
	s.t.Helper()
	crd := s.crd(v1(sizeField))
	s.installed(settings("1"), inCRDs(crd))
	s.create(s.widget("v1", "size: 7"))
	adopting := s.chart(settings("2"), crd)
	s.upgrade(adopting).goesThrough().finds(ownership, fixed)
	return adopting
}

func TestCRDIsNotAdoptedWithoutEvidence(t *testing.T) {
	eachHelm(t, func(s *story) {
		crd := s.crd(v1(sizeField))
		s.create(crd)
		s.installed(settings("1"))
		next := s.chart(settings("2"), crd)
		s.upgrade(next).stops(ownership)

		s.upgrade(next, "--take-ownership").goesThrough()
		s.want(s.theCRD(), `.metadata.annotations.meta\.helm\.sh/release-name`, "web")
	})
}

func TestSlowDiscoveryIsWaitedFor(t *testing.T) {
	eachHelm(t, func(s *story) {
		slow := &fault{
			picks: func(request *http.Request) bool { return byChartshim(request) && request.URL.Path == "/apis" },
			until: func() <-chan time.Time { return time.After(12 * time.Second) },
		}
		s.shim("install", "web", s.chart(settings("1"))).despite(slow).goesThrough()
		s.want("configmap/web", valuePath, "1")
	})
}

func TestForbiddenReadThatNothingDependsOnIsOneWarning(t *testing.T) {
	eachHelm(t, func(s *story) {
		forbidden := &fault{status: http.StatusForbidden, picks: readsOf("resourcequotas")}
		chart := s.chart(deployment(workload{}), deployment(workload{labels: "app: api"}).named("api"))
		install := s.shim("install", "web", chart).despite(forbidden).goesThrough()
		if warnings := install.report().Warnings; len(warnings) != 1 {
			s.t.Fatalf("want one warning, got %q", warnings)
		}
		s.wantAlive("deployment/web")
	})
}

func TestForbiddenReadOfADroppedCRDsObjectsStops(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), s.crd(v1(sizeField)))
		s.awaitAdmitted(s.widget("v1", ""))
		next := s.chart(settings("2"))
		s.upgrade(next).despite(&fault{picks: readsOf("v1/widgets"), status: http.StatusForbidden}).stops()

		s.upgrade(next).goesThrough()
		s.awaitGone(s.theCRD())
	})
}

func TestChecksRunWhereHelmCannotPostRender(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		// Unrepaired, the duplicate is refused by server-side apply.
		chart := s.chart(dashes(), deployment(workload{container: envTwice}))
		s.shim("install", "web", chart).env(s.helmThatChokesOnDashes()).stops(serverRefusal, duplicateEnv).finds(duplicateEnv, unfixed)
	})
}
