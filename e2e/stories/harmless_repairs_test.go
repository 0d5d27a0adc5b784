package stories

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// A repair does no harm of its own.

func TestFoldedScriptIsRestoredUnderAGeneratedName(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		script := manifest("v1", "ConfigMap", "{{ .Release.Name }}", "data:\n  run: >\n    serve \\\n      --port 80\n  z: z")
		// The name holds the time in seconds, so each call of this Helm generates another.
		slowHelm := s.script(`"` + s.helm.Binary + `" "$@"; status=$?; sleep 1; exit $status`)
		s.shim("install", "--generate-name", s.chart(script, deployment(workload{container: envTwice})), "--server-side=false").
			env("HELM_BIN=" + slowHelm).goesThrough()
		s.want("configmaps", ".items[*].data.run", "serve \\\n  --port 80\n")
	})
}

func TestKeptLabelThatAnOutsidePolicySelectsIsNotFixed(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.setenv("CHARTSHIM_FAIL_ON=lossy")
		s.installed(deployment(workload{labels: "app: web, public: 'true'"}))
		s.create(manifest("networking.k8s.io/v1", "NetworkPolicy", "open", "spec: {podSelector: {matchLabels: {public: 'true'}}, ingress: [{}]}"))
		next := s.chart(deployment(workload{}))
		s.upgrade(next).refuses().finds(immutableField, lossy, unfixed)

		s.kubectl("delete", "networkpolicy/open")
		s.upgrade(next).goesThrough().finds(immutableField, fixed)
	})
}

func TestSparkApplicationIsRepairedOnlyWhenTheChartChangesIt(t *testing.T) {
	eachHelmInTurn(t, func(s *story) {
		const group, live = "sparkoperator.k8s.io", "sparkapplications.sparkoperator.k8s.io/pi"
		application := func(image string) object {
			return manifest(group+"/v1beta2", "SparkApplication", "pi", "spec: {image: '"+image+"', imagePullPolicy: Always, driver: {env: [{name: A, value: a}, {name: A, value: b}]}}")
		}
		s.create(s.define(definition{group: group, kind: "SparkApplication", versions: []version{{name: "v1beta2", properties: fields(
			"image: {type: string}", "imagePullPolicy: {type: string}", "sparkConf: {type: object, additionalProperties: {type: string}}",
			"driver: {type: object, x-kubernetes-preserve-unknown-fields: true}",
		)}}}).annotated("api-approved.kubernetes.io", "unapproved"))
		s.awaitAdmitted(application("spark:1"))

		// Each new generation runs the job again.
		s.upgrade(s.installed(application("spark:1"))).goesThrough()
		s.want(live, ".metadata.generation", "1")
		next := s.chart(application("spark:2"))
		s.upgrade(next).goesThrough()
		s.want(live, ".spec.sparkConf.*", "Always")
		s.want(live, ".spec.driver.env[*].value", "b")
		s.upgrade(next).goesThrough()
		s.want(live, ".metadata.generation", "2")
	})
}

func TestIntOrStringNumberIsNeverQuoted(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.create(s.crd(v1("targetPort: {type: string, format: int-or-string}")))
		s.awaitAdmitted(s.widget("v1", ""))
		// Quoted, it would be the name of a port.
		s.shim("install", "web", s.chart(s.widget("v1", "targetPort: 8786"))).stops(serverRefusal, customVersion, unquotedString)
	})
}

func TestLoserOfTwoReplacementsDoesNotUndoTheWinners(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1").immutable())
		next := s.chart(settings("2").immutable(), hookJob("post-upgrade", "smoke-test"))

		gate := make(chan time.Time)
		open := sync.OnceFunc(func() { close(gate) })
		defer open()
		heldAtItsRecord := &fault{until: func() <-chan time.Time { return gate }, picks: func(request *http.Request) bool {
			return !byChartshim(request) && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/secrets")
		}}
		first := s.upgrade(next, patience).enabling(replaceImmutable).despite(heldAtItsRecord).start()
		s.eventually(func() error {
			if heldAtItsRecord.hits.Load() == 0 {
				return errors.New("the first upgrade has not reached its record")
			}
			return nil
		})

		second := s.upgrade(next, patience).enabling(replaceImmutable).asHook(func() {
			open()
			first.wait()
		})
		if second.wait().Code != 0 {
			// It gave way, so the first must win.
			second.refuses()
			open()
			first.asHook(nothing).goesThrough()
		}
		s.want("configmap/web", valuePath, "2")
	})
}
