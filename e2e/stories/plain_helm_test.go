package stories

import (
	"encoding/base64"
	"strings"
	"testing"
)

// Plain Helm can take over at any time.

func TestAdoptedCRDOutlastsAPlainUpgradeAndRollback(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.plain("upgrade", "web", s.adoptCRD())
		s.plain("rollback", "web", "1")
		s.wantAlive(s.theCRD())
		s.want(s.theWidget(), ".spec.size", "7")
	})
}

func TestSubchartsAdoptedCRDOutlastsARollbackAfterAPlainUpgrade(t *testing.T) {
	eachHelm(t, func(s *story) {
		chartWith := func(crd part) string {
			return s.chart(s.widget("v1", "size: 1").named("charted"), file{"Chart.yaml", "dependencies: [{name: sub, version: 1.0.0}]\n"},
				inSubchart(file{"Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n"}), inSubchart(settings("1")), inSubchart(crd))
		}
		crd := s.crd(v1(sizeField))
		s.plain("install", "web", chartWith(inCRDs(crd)))
		s.create(s.widget("v1", "size: 7"))
		adopting := chartWith(crd)
		// A record keeps no subchart, so it is no evidence of who installed the CRD.
		s.upgrade(adopting, "--take-ownership").goesThrough()
		s.plain("upgrade", "web", adopting)
		s.shim("rollback", "web", "1").goesThrough()
		s.wantAlive(s.theCRD())
		s.want(s.theWidget(), ".spec.size", "7")
	})
}

func TestPlainRollbackRestoresTheChartsValueOfACededField(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		chart := s.installed(deployment(workload{spec: "replicas: 3"}))
		s.kubectl("scale", "deployment/web", "--replicas=4")
		s.upgrade(chart).goesThrough()
		s.want("deployment/web", replicasPath, "4")
		s.upgrade(chart, "--force-conflicts").goesThrough()
		s.plain("rollback", "web", "2")
		s.want("deployment/web", replicasPath, "3")
	})
}

func TestCededFieldIsNotLostWhenAHookDeletesItsObject(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		s.installed(deployment(workload{spec: "replicas: 3"}))
		s.kubectl("scale", "deployment/web", "--replicas=4")
		next := s.chart(deployment(workload{spec: "replicas: 3", image: "web:2"}),
			s.hookJobThatMayWrite("apps", "deployments", "pre-upgrade", "delete, deployment, web"))
		s.upgrade(next, patience).asHook(func() { s.kubectl("delete", "deployment/web") }).goesThrough()
		if got := s.get("deployment/web", replicasPath); got != "3" && got != "4" {
			s.t.Fatalf("%q replicas, want the chart's 3 or the scaler's 4", got)
		}
	})
}

func TestLivePasswordNeverEntersARecord(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		charted, rotated := base64.StdEncoding.EncodeToString([]byte("changeme")), base64.StdEncoding.EncodeToString([]byte("rotated"))
		s.setenv("HELM_DRIVER=configmap")
		chart := s.installed(secret("db", `"changeme"`))
		s.patch("secret/db", `{"data":{"v":"`+rotated+`"}}`, "--field-manager=rotator")
		// These prune the only revision that plain Helm wrote.
		for range 3 {
			s.upgrade(chart, "--history-max=2").goesThrough()
		}
		s.shim("rollback", "web", "3", "--force-conflicts").goesThrough()
		for _, revision := range []string{"5", "4", "3"} {
			if record := s.plain("get", "manifest", "web", "--revision="+revision); strings.Contains(record, rotated) || !strings.Contains(record, charted) {
				s.t.Fatalf("revision %s should hold the chart's password %s, and not %s:\n%s", revision, charted, rotated, record)
			}
		}
	})
}
