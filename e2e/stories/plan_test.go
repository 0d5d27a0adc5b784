package stories

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// A plan is true, and the fix that a message names works as it is written.

func TestPlanListsEveryChangeAndNoSecret(t *testing.T) {
	eachHelm(t, func(s *story) {
		chartOf := func(v string) []part {
			return []part{
				settings("same").named("same"), settings(v).named("only-" + v), secret("login", `"hunter`+v+`"`), settings("text" + v),
				manifest("v1", "ConfigMap", "long", "data:\n  v: |\n    same\n    line"+v),
				deployment(workload{image: "web:" + v, container: "args: [hunter" + v + "], env: [{name: A, value: private" + v + "}]"}),
				deployment(workload{labels: "app: scaled", spec: "replicas: " + v}).named("scaled"),
			}
		}
		s.installed(chartOf("1")...)
		next := s.chart(chartOf("2")...)
		planned := s.plan("--diff", "upgrade", "web", next).goesThrough()
		const want = `create  ConfigMap/only-2
update  ConfigMap/long
          data.v:
            -line1
            +line2
update  ConfigMap/web
          data.v: text1 -> text2
update  Deployment/scaled
          spec.replicas: 1 -> 2
update  Deployment/web (restarts pods)
          spec.template.spec.containers[web].image: web:1 -> web:2
          spec.template.spec.containers[web].args[0]: (hidden) -> (hidden)
          spec.template.spec.containers[web].env[A].value: change (hidden)
update  Secret/login
          data.v: change (hidden)
delete  ConfigMap/only-1

Plan: 1 to create, 5 to update, 0 to replace, 1 to delete; the pods of 1 workload restart.
`
		if planned.result.Stdout != want || len(planned.writes) > 0 {
			s.t.Errorf("it wrote %q, and printed:\n%s", planned.writes, planned.result.Stdout)
		}
		for _, format := range []string{"json", "markdown"} {
			published := s.plan("--diff", "--output", format, "upgrade", "web", next).goesThrough().result.Stdout
			if !strings.Contains(published, "web:2") || strings.Contains(published, "hunter") || strings.Contains(published, "text2") || strings.Contains(published, "private") {
				s.t.Errorf("the %s is:\n%s", format, published)
			}
		}
		s.plan("uninstall", "absent").refuses()
		s.upgrade(next).goesThrough().saying("1 to create, 5 to update, 0 to replace, 1 to delete")
	})
}

func TestPlanSeesWhatSomeoneHasRemoved(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.installed(deployment(workload{container: "env: [{name: A, value: a}, {name: B, value: b}]"}))
		s.kubectl("set", "env", "deployment/web", "B-")
		s.upgrade(chart).goesThrough().saying("1 to update, 0 to replace, 0 to delete; the pods of 1 workload restart")
	})
}

func TestPlanHasWhatOnlyTheRealInstallRenders(t *testing.T) {
	eachHelm(t, func(s *story) {
		crd, widget := inCRDs(s.crd(v1(sizeField))), s.widget("v1", "size: 1")
		insists := template(`{{ if not (.Capabilities.APIVersions.Has "` + s.group + `/v1/Widget") }}{{ fail "no CRD" }}{{ end }}` + "\n" + widget.String())
		gated := s.chart(crd, settings("1"), ifServed(widget))
		for _, chart := range []string{s.chart(crd, insists), gated} {
			if planned := s.plan("install", "web", chart).goesThrough(); !strings.Contains(planned.result.Stdout, "create  Widget/web") || len(planned.writes) > 0 {
				s.t.Errorf("it wrote %q, and printed:\n%s", planned.writes, planned.result.Stdout)
			}
		}
		s.shim("install", "web", gated).goesThrough().saying("3 to create")
	})
}

func TestPlanHasTheBranchThatTheRealInstallTakes(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.create(pvc("data"), settings("1"))
		crd, gate := inCRDs(s.crd(v1(sizeField))), `{{ if .Capabilities.APIVersions.Has "`+s.group+`/v1" }}`+"\n"
		s.shim("install", "web", s.chart(crd, template(gate+pvc("data").hook("pre-install").String()+"{{ end }}"))).stops(destructiveHook)

		unlessThere := `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "web") }}` + "\n" + settings("2").String() + "{{ end }}\n"
		chart := s.chart(crd, template(gate+s.widget("v1", "size: 1").String()+unlessThere+"{{ else }}\n"+secret("fallback", `"x"`).String()+"{{ end }}"))
		s.shim("install", "web", chart).goesThrough().saying("2 to create, 0 to update")
		s.wantAlive(s.theWidget())
	})
}

func TestPlanCountsOnNoVersionThatTheInstallLeavesOut(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.create(s.crd(v1(sizeField)))
		s.awaitAdmitted(s.widget("v1", ""))
		branches := `{{ if .Capabilities.APIVersions.Has "` + s.group + `/v2" }}` + "\n" + settings("1").String() + "{{ else }}\n" + secret("old", `"x"`).String() + "{{ end }}"
		chart := s.chart(inCRDs(s.crd(version{name: "v2", properties: sizeField})), template(branches))
		if planned := s.plan("install", "web", chart).goesThrough().result.Stdout; !strings.Contains(planned, "create  Secret/old") {
			s.t.Errorf("the plan is:\n%s", planned)
		}
		s.shim("install", "web", chart).goesThrough()
		s.wantAlive("secret/old")
	})
}

func TestPlanHasTheCRDsOfASubchartThatIsSwitchedOn(t *testing.T) {
	eachHelm(t, func(s *story) {
		insists := template(`{{ if not (.Capabilities.APIVersions.Has "` + s.group + `/v1") }}{{ fail "no CRD" }}{{ end }}` + "\n" + settings("1").String())
		chart := s.chart(inSubchart(inCRDs(s.crd(v1(sizeField)))), inSubchart(file{"Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n"}), insists,
			file{"Chart.yaml", "dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]\n"}, file{"values.yaml", "sub: {enabled: false}\n"})
		s.plan("install", "web", chart, "--set=sub.enabled=true").goesThrough()
		if result := s.plan("install", "web", chart).wait(); result.Code != 1 {
			s.t.Errorf("with the subchart off, it exits %d", result.Code)
		}
	})
}

func TestNobodysObjectIsOverwrittenFromCRDs(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		key := func(value string) object { return manifest("v1", "Secret", "key", "stringData: {v: "+value+"}") }
		s.create(key("real"))
		chart := s.chart(inCRDs(key("changeme")), settings("1"))
		s.shim("install", "web", chart).stops(dataLoss)
		s.shim("install", "web", chart, "--server-side=false").goesThrough()
		s.want("secret/key", valuePath, "cmVhbA==")
	})
}

func TestPlanKnowsAnObjectWhoseNextVersionIsNotServedYet(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(inCRDs(s.crd(v1(sizeField))), s.widget("v1", "size: 1"))
		moved := s.crd(version{name: "v1", properties: sizeField, unserved: true}, version{name: "v2", properties: sizeField})
		s.upgrade(s.chart(inCRDs(moved), s.widget("v2", "size: 2"))).enabling(updateCRDs).goesThrough().saying("0 to create, 2 to update")
	})
}

func TestPlanOmitsAnAdoptionThatChangesNothing(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		crd := s.crd(v1(sizeField))
		inFiles, inTemplates := s.installed(inCRDs(crd), settings("1")), s.chart(crd, settings("1"))
		s.upgrade(inTemplates).goesThrough().saying("1 to update")
		s.plain("upgrade", "web", inFiles)
		s.upgrade(inTemplates).goesThrough().saying("0 to update")
	})
}

func TestARevisionThatComesAfterThePlanStopsTheRun(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.installed(settings("1"))
		// Someone else's upgrade ends as Helm's dry run does.
		overtaken := s.script(fmt.Sprintf(`case "$*" in *upgrade*--dry-run*) %[1]s "$@"; code=$?; %[1]s upgrade web %s --namespace %s >/dev/null; exit $code;; esac; exec %[1]s "$@"`,
			s.helm.Binary, s.chart(settings("1"), pvc("data")), s.namespace))
		if result := s.upgrade(chart).env("HELM_BIN=" + overtaken).wait(); result.Code == 0 || !strings.Contains(result.Stderr, "changed by someone else") {
			s.t.Errorf("it exits %d, and says:\n%s", result.Code, result.Stderr)
		}
		s.wantAlive("pvc/data")
	})
}

func TestPlanHasAllThatHelmInstallsFromCRDs(t *testing.T) {
	eachHelm(t, func(s *story) {
		other := s.namespace + "-other"
		s.deleteAtEnd("/api/v1/namespaces/" + other)
		chart := s.chart(inCRDs(namespace(other)), settings("1").in(other), inCRDs(settings("1").named("first")))
		needsFirst := manifest("v1", "Pod", "hook", "spec: {containers: [{name: c, image: c, envFrom: [{configMapRef: {name: first}}]}]}").hook("pre-install")
		s.plan("install", "web", s.chart(inCRDs(settings("1").named("first")), needsFirst)).goesThrough()
		s.shim("install", "web", chart).goesThrough().saying("3 to create")
		s.want("configmap/first", valuePath, "1")

		updates := map[int]string{3: "0 to update", 4: "1 to update"}[s.helm.Major]
		s.shim("install", "second", s.chart(inCRDs(namespace(other)), inCRDs(settings("2").named("first")), settings("1"))).goesThrough().saying("1 to create, " + updates)
		s.want("configmap/first", valuePath, map[int]string{3: "1", 4: "2"}[s.helm.Major])
	})
}

func TestTheCountsPassOverANewlineThatOnlyAPostRendererLacks(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		const script = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n%sdata:\n  v: |\n    run"
		free, fixed := file{"templates/a.yaml", fmt.Sprintf(script, "web", "")}, file{"templates/b.yaml", fmt.Sprintf(script, "fixed", "immutable: true\n")}
		s.upgrade(s.installed(free)).goesThrough().saying("0 to update")
		s.plain("upgrade", "web", s.chart(free, fixed))
		s.upgrade(s.chart(free, fixed)).goesThrough().saying("0 to update")
		s.want("configmap/web", valuePath, "run\n")
		stripped := file{free.path, strings.Replace(free.text, "|", "|-", 1)}
		s.plain("upgrade", "web", s.chart(free))
		s.upgrade(s.chart(stripped)).goesThrough().saying("1 to update")
		s.upgrade(s.chart(free)).goesThrough().saying("1 to update")
	})
}

func TestPlanSeesWhatARollbackPrunesOfAKeptObject(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		s.installedAsByHelm3(settings("1"), pvc("data"))
		s.plain("upgrade", "web", s.chart(settings("1"), pvc("data").kept()))
		s.plain("upgrade", "web", s.chart(settings("1")))
		s.shim("rollback", "web", "1", "--server-side=true").goesThrough().saying("1 to update")
		s.want("pvc/data", `.metadata.annotations.helm\.sh/resource-policy`, "")
	})
}

func TestTheCommandThatKeepsAPVCWorks(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installed(settings("1"), pvc("data"))
		next := s.chart(settings("2"))
		s.plan("upgrade", "web", next).stops(dataLoss)
		s.paste(s.upgrade(next).stops(dataLoss).fix("`(kubectl .*)`"))
		s.upgrade(next).goesThrough()
		s.wantAlive("pvc/data")
	})
}

func TestAnOutdatedCRDIsToldOnce(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		s.installed(inCRDs(s.crd(v1(sizeField))), settings("1"))
		widget := s.widget("v1", "shade: red")
		next := s.chart(inCRDs(s.crd(v1(sizeField, shadeField))), widget, widget.named("second"), widget.named("third"))
		stopped := s.upgrade(next).enabling("dead-field").stops(serverRefusal)
		if said := stopped.result.Stderr; strings.Count(said, "unfixed") != 1 || strings.Contains(said, "undeclared-field") {
			stopped.fail("it is not one entry with the safe fix")
		}
		s.upgrade(next).env(stopped.fix(`CHARTSHIM_ENABLE=dead-field,[a-z-]+`)).goesThrough()
		s.want(s.theWidget(), ".spec.shade", "red")
	})
}

func TestAReleaseRemembersItsConfig(t *testing.T) {
	eachHelm(t, func(s *story) {
		config := func(text string) string {
			return harness.Files(s.t, map[string]string{".chartshim.yaml": "apiVersion: chartshim/v1\nkind: Config\n" + text})
		}
		const images, patches = "images: [{name: web, newName: mirror.example.com/web}]\n", "patches: [{target: {kind: Deployment}, patch: '[{op: add, path: /spec/minReadySeconds, value: 1}]'}]\n"
		const enable = "enable: [undeclared-field]\n"
		chart := s.chart(deployment(workload{spec: "stray: true"}))
		s.post("install", "web", chart).from(config(images + patches + enable)).goesThrough()
		s.upgrade(chart).from(config(patches + enable)).stops(forgottenConfig).saying("with images")
		s.post("upgrade", "web", chart).from(config(images + enable)).stops(forgottenConfig).saying("with patches")
		s.upgrade(chart).from(config(images + patches)).stops(forgottenConfig).saying("CHARTSHIM_ENABLE=undeclared-field")

		s.upgrade(chart).from(config(strings.Replace(images, "}", ", chart: other}", 1) + patches + enable)).stops(forgottenConfig)

		mended := s.chart(deployment(workload{}))
		s.upgrade(mended).from(config(strings.Replace(images, "mirror", "other", 1) + patches)).goesThrough()
		s.shim("rollback", "web").goesThrough()
		s.upgrade(mended).accepting(forgottenConfig).goesThrough()
		s.upgrade(mended).goesThrough()
	})
}

func TestScanNamesTheReleasesThatNeedChartshim(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.shim("install", "old", s.chart(cronJob("batch/v1beta1"))).goesThrough()
		s.shim("install", "sound", s.chart(settings("1"))).goesThrough()
		s.kubectl("create", "role", "ci", "--verb=get,list", "--resource=secrets")
		s.kubectl("create", "rolebinding", "ci", "--role=ci", "--user=ci")
		s.eventually(func() error { return failure(s.helm.Kubectl("auth", "can-i", "list", "secrets", "--as=ci").Run()) })
		kubeconfig := strings.Replace(s.kubectl("config", "view", "--raw", "--flatten"), "\n  user:\n", "\n  user:\n    as: ci\n", 1)
		scanned := s.helm.Program(harness.Chartshim(s.t), "scan", "--output=json", "--kubeconfig", harness.Files(s.t, map[string]string{"config": kubeconfig})+"/config").OK()
		if old, sound, _ := strings.Cut(scanned, `"name": "sound"`); !strings.Contains(old, `"needsChartshim": true`) || strings.Contains(sound, "needsChartshim") || !strings.Contains(sound, "only namespace") {
			s.t.Errorf("the scan is:\n%s", scanned)
		}
	})
}
