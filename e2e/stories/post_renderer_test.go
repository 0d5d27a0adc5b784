package stories

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// With no settings, the post-renderer stops what the wrapper stops, and is heard.

func twice(image, last string) object {
	return deployment(workload{image: image, container: "env: [{name: A, value: a}, {name: A, value: " + last + "}]"})
}

func TestPostRendererGoesByHelmsCluster(t *testing.T) {
	eachHelm(t, func(s *story) {
		chart := s.chart(cronJob("batch/v1beta1"), twice("web:1", "b"))
		said := s.post("install", "web", chart).env("CHARTSHIM_KUBE_VERSION=1.21").goesThrough().result.Stderr
		if strings.Count(said, "converted batch/v1beta1") != 1 || !strings.Contains(said, "1.21 that chartshim was given is not used") ||
			strings.Contains(said, "hooks were not checked") != (s.helm.Major == 3) {
			s.t.Errorf("it says:\n%s", said)
		}
		s.post("upgrade", "web", chart).goesThrough()
		s.want("deployment/web", envPath+"[*].value", "b")
		if diffed := s.post("template", "web", chart, "--validate", "--is-upgrade").goesThrough().result.Stdout; strings.TrimSpace(diffed) != strings.TrimSpace(s.plain("get", "manifest", "web")) {
			s.t.Errorf("a diff never empties:\n%s", diffed)
		}
	})
}

func TestPostRendererKeepsAStoredDuplicate(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.installedAsByHelm3(twice("web:1", "b"))
		s.post("upgrade", "web", s.chart(twice("web:2", "b"))).goesThrough().saying("chartshim helm upgrade")
		s.want("deployment/web", envPath+"[*].value", "a b")

		changed := s.chart(twice("web:2", "c"))
		s.post("upgrade", "web", changed).stops().saying("chartshim helm upgrade")
		s.upgrade(changed).goesThrough()
		s.want("deployment/web", envPath+"[*].value", "c")
	})
}

func TestPostRendererStopsALossForAnAccountOfOneNamespace(t *testing.T) {
	eachHelm(t, func(s *story) {
		s.kubectl("create", "role", "ci", "--verb=*", "--resource=secrets,configmaps,persistentvolumeclaims,deployments.apps,cronjobs.batch")
		s.kubectl("create", "rolebinding", "ci", "--role=ci", "--user=ci")
		s.eventually(func() error { return failure(s.helm.Kubectl("auth", "can-i", "create", "secrets", "--as=ci").Run()) })
		s.post("install", "web", s.chart(pvc("data"), cronJob("batch/v1beta1"), deployment(workload{})), "--kube-as-user=ci").goesThrough()

		less := s.chart(cronJob("batch/v1beta1"))
		s.post("template", "web", less, "--validate", "--is-upgrade", "--kube-as-user=ci").goesThrough().saying("data-loss")
		accept := s.post("upgrade", "web", less, "--kube-as-user=ci", "--set=password=hunter2").stops(dataLoss)
		if strings.Contains(accept.result.Stderr, "hunter2") {
			accept.fail("it prints Helm's line")
		}
		s.post("upgrade", "web", less, "--kube-as-user=ci").env(accept.fix(`CHARTSHIM_ACCEPT=\S+`)).goesThrough()
		s.awaitGone("pvc/data")
	})
}

func TestPostRendererGuardsACRDInAnyDirectoryOfTheTemplates(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(settings("1"), file{"templates/crds/widget.yaml", s.crd(v1(sizeField)).String()})
		s.create(s.widget("v1", "size: 1"))
		s.post("upgrade", "web", s.chart(settings("1"))).stops(dataLoss)
	})
}

func TestPostRendererStopsAnInstallThatAnOldCRDWouldPrune(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.create(s.crd(v1(sizeField)))
		s.awaitAdmitted(s.widget("v1", "size: 1"))
		newer := inCRDs(s.crd(v1(sizeField, shadeField)))
		refused := s.post("install", "web", s.chart(newer, s.widget("v1", "shade: dark"))) // Helm has tried to create the CRD by then
		refused.wantExit(1)
		refused.saying("would drop spec.shade")
		s.post("install", "web", s.chart(newer, s.widget("v1", "stray: 1"))).goesThrough()
	})
}

func TestPostRendererSeesWhatTheChartHides(t *testing.T) {
	eachHelm(t, func(s *story) {
		hidden := s.chart(settings("1"), template("{{ if .Capabilities.APIVersions.Has \"batch/v1beta1\" }}\n"+cronJob("batch/v1beta1").String()+"{{ end }}\n"))
		s.installed(settings("1"), cronJob("batch/v1"))
		s.post("upgrade", "web", hidden).stops(dataLoss).naming("backup")
		s.post("upgrade", "web", s.chart(settings("2"))).goesThrough()
	})
}

func TestPostRendererLeavesToAHookOnlyWhatOneMayLift(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		s.installed(settings("1").immutable())
		s.post("upgrade", "web", s.chart(settings("2").immutable())).stops(immutableField)
		s.post("upgrade", "web", s.chart(settings("2").immutable(), s.hookJobThatMayWrite(`""`, "configmaps", "pre-upgrade", "delete, configmap, web")), patience).
			asHook(func() { s.kubectl("delete", "configmap/web") }).goesThrough()
		s.want("configmap/web", valuePath, "2")
	})
}

func TestPostRendererBehindAScriptInfersNoDeletion(t *testing.T) {
	onlyHelm3(t, func(s *story) {
		const rename = "sed 's/^  name: /&prod-/'"
		s.plain("install", "web", s.chart(twice("web:1", "b"), pvc("data")), "--post-renderer="+s.script(rename))
		// The script has another directory and another kubeconfig than Helm.
		chain := s.script("cd /; repaired=$(KUBECONFIG=/nowhere " + harness.Chartshim(s.t) + `) || exit; echo "$repaired" | ` + rename)
		s.runOf(s.helm.Command("upgrade", "web", s.chart(twice("web:2", "b"), pvc("data")), "--post-renderer="+chain)).goesThrough().saying("what Helm deletes was not checked")
		s.want("deployment/prod-web", envPath+"[*].value", "a b")
	})
}

func TestPostRendererRestoresAScriptOrStops(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		const script = "serve \\\n  --port 80\n"
		chart := s.chart(manifest("v1", "ConfigMap", "web", "data:\n  v: >\n    serve \\\n      --port 80"))
		fromStdin := s.post("install", "web", chart, "--values=-")
		fromStdin.cmd.Stdin("a: b")
		fromStdin.stops("helm-reencoding")
		s.post("install", "web", chart).goesThrough()
		s.want("configmap/web", valuePath, script)

		s.plain("uninstall", "web")
		s.helm.Kubectl("create", "--filename=-").Stdin(s.post("template", "web", chart).goesThrough().result.Stdout).OK()
		s.want("configmap/web", valuePath, script)
	})
}

func TestPostRendererKeepsALogWhole(t *testing.T) {
	eachHelm(t, func(s *story) {
		log := filepath.Join(s.t.TempDir(), "log")
		s.helm.Program("/bin/sh", "-c", `{ echo before; "$@"; echo after; } >>"$0" 2>&1`, log, s.helm.Binary, "install", "web", s.chart(cronJob("batch/v1beta1"))).With(s.helm.PostRenderer()...).OK()
		text, err := os.ReadFile(log)
		harness.Check(s.t, err)
		if got := string(text); !strings.HasPrefix(got, "before\n") || !strings.HasSuffix(got, "after\n") || !strings.Contains(got, "converted batch/v1beta1") || !strings.Contains(got, "NAME: web") {
			s.t.Errorf("the log is:\n%s", got)
		}
	})
}

func TestPostRendererWorksThroughHelmfile(t *testing.T) {
	eachHelm(t, func(s *story) {
		sync := func(chart string) *run {
			directory := harness.Files(s.t, map[string]string{"helmfile.yaml": fmt.Sprintf("releases: [{name: web, namespace: %s, chart: %q, createNamespace: false}]\n", s.namespace, chart)})
			return s.runOf(s.helm.Program(harness.Tool(s.t, "helmfile", "helmfile"), "--helm-binary", s.helm.Binary, "sync").With(s.helm.PostRenderer()...)).
				env("HELMFILE_UPGRADE_NOTICE_DISABLED=1").from(directory)
		}
		sync(s.chart(cronJob("batch/v1beta1"), pvc("data"))).goesThrough()
		sync(s.chart(cronJob("batch/v1beta1"))).stops(dataLoss).saying("PersistentVolumeClaim/data")
	})
}

func TestThePluginLeavesHelm3Working(t *testing.T) {
	onlyHelm4(t, func(s *story) {
		chart, old := s.chart(cronJob("batch/v1beta1")), harness.Tool(s.t, "helm3", "helm")
		told := s.helm.Program(harness.Chartshim(s.t), "install-plugin").Env("PATH=" + filepath.Dir(old)).OK()
		if said := s.helm.Program(old, "plugin", "list").Succeeds().Stderr; said != "" {
			s.t.Errorf("Helm 3 says: %s", said)
		}
		_, apart, _ := strings.Cut(told, "HELM_PLUGINS=")
		s.helm.Command("install", "web", chart, "--post-renderer=chartshim").Env("HELM_PLUGINS=" + strings.TrimSpace(apart)).OK()

		s.helm.Program(harness.Chartshim(s.t), "install-plugin").Env("PATH=").OK()
		s.plain("upgrade", "web", chart, "--post-renderer=chartshim")
	})
}
