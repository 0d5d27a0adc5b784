package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestPostRendererCarriesAnOldChartThroughItsLife(t *testing.T) {
	t.Parallel()
	chart := harness.Path("examples/old-chart")
	const path = `{.spec.template.spec.containers[0].env[*].value}`
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		helm.Command("install", "web", chart).Fails("no matches for kind")

		report := filepath.Join(t.TempDir(), "report.json")
		shim := helm.PostRenderer("--kube-version=1.34", "--report="+report)
		helm.Command("install", "web", chart).With(shim...).OK()
		wantField(t, helm, "deployment/web", path, "debug")
		wantField(t, helm, "ingress/web", "{..backend.service.port.number}", "80")
		wantField(t, helm, "cronjob/web-backup", "{.spec.schedule}", "0 3 * * *")
		if got := reportedRules(t, report); got != "api-version duplicate-env" {
			t.Errorf("the report has findings of %q", got)
		}

		helm.Command("upgrade", "web", chart, "--set=logLevel=warn").With(shim...).OK()
		wantField(t, helm, "deployment/web", path, "warn")
		helm.Command("rollback", "web").OK()
		wantField(t, helm, "deployment/web", path, "debug")
		helm.Command("uninstall", "web").OK()
		if left := helm.Kubectl("get", "deployments,ingresses,cronjobs", "-o=name").OK(); left != "" {
			t.Errorf("left after the uninstall: %s", left)
		}
	})
}

func TestPostRendererFailureReachesTheReport(t *testing.T) {
	harness.EachHelm(t, nil, func(t *testing.T, helm *harness.Helm) {
		report := filepath.Join(t.TempDir(), "report.json")
		helm.Command("template", harness.Path("examples/old-chart")).With(helm.PostRenderer()...).
			Env("CHARTSHIM_KUBE_VERSION=1.34", "CHARTSHIM_FAIL_ON=fixed", "CHARTSHIM_REPORT="+report).Fails("post render")
		wantText(t, reportedRules(t, report), "api-version")
	})
}

func TestMadePluginInstallsInHelm4(t *testing.T) {
	if output, err := exec.Command("make", "-C", harness.Path("."), "helm-plugin").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	helm := harness.NewHelm(t, 4, nil)
	helm.Command("plugin", "install", harness.Path("dist/helm-plugin")).OK()
	wantText(t, helm.Command("template", harness.Path("examples/old-chart"),
		"--post-renderer", "chartshim", "--post-renderer-args=--kube-version=1.34").OK(), "apiVersion: apps/v1")
}

func TestAStoredDuplicateIsMergedOnlyWhereHelmSendsTheWholeList(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	for _, way := range []struct {
		name  string
		major int
		flags []string
		want  string
	}{
		{"helm3 keeps both", 3, nil, "info debug"},
		{"helm4 keeps both", 4, nil, "info debug"},
		{"helm3 force", 3, []string{"--force"}, "debug"},
		{"helm4 force-replace", 4, []string{"--force-replace"}, "debug"},
		{"helm4 server-side", 4, []string{"--server-side=true", "--force-conflicts"}, "debug"},
	} {
		t.Run(way.name, func(t *testing.T) {
			helm, chart := harness.NewHelm(t, way.major, cluster), envChart(t, levelTwice)
			helm.Major3().Command("install", "app", chart).OK()
			wantLevels(t, helm, "info debug")
			helm.Command("upgrade", "app", chart).With(helm.PostRenderer("--kube-version=1.34")...).With(way.flags...).OK()
			wantLevels(t, helm, way.want)
		})
	}
}

func TestPlainHelmUndoesADedupeWithTheWrongValue(t *testing.T) {
	t.Parallel()
	helm, chart := harness.NewHelm(t, 3, harness.Shared(t, "1.34")), envChart(t, levelTwice)
	helm.Command("install", "app", chart).With(helm.PostRenderer("--kube-version=1.34")...).OK()
	helm.Command("upgrade", "app", chart).OK()
	wantLevels(t, helm, "info")
	helm.Wrapped("upgrade", "app", chart).OK()
	wantLevels(t, helm, "debug")
}

func TestFromClusterKeepsAStoredDuplicate(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		stream := helm.Command("template", chart).OK()
		filter := func(args ...string) *harness.Cmd {
			return helm.Program(harness.Chartshim(t), "--from-cluster").With(args...).Stdin(stream)
		}
		if result := filter().Fails("--namespace", `context "e2e"`); result.Code != 2 || result.Stdout != "" {
			t.Errorf("with no namespace: %+v", result)
		}
		wantText(t, filter("--namespace", helm.Namespace).Succeeds().Stderr, `asked context "e2e"`)

		helm.Major3().Command("install", "app", chart).OK()
		if result := filter("--namespace", helm.Namespace).Fails("env LEVEL", "chartshim helm upgrade", `context "e2e"`); result.Stdout != "" {
			t.Errorf("a stream came out: %s", result.Stdout)
		}
		guarded := helm.PostRenderer("--from-cluster", "--namespace="+helm.Namespace)
		helm.Command("upgrade", "app", chart).With(guarded...).OK()
		wantLevels(t, helm, "info debug")

		helm.Wrapped("upgrade", "app", chart).OK()
		helm.Command("upgrade", "app", chart, "--set=level=warn").With(guarded...).OK()
		wantLevels(t, helm, "warn")
	})
}

// A patch that adds a duplicate leaves one live entry. The next is computed from what was sent.
func TestFromClusterSeesDuplicatesThatWereOnlySent(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	once, twice := envChart(t, levelOnce), envChart(t, levelTwice)
	for _, sender := range []string{"secret", "configmap", "kubectl"} {
		t.Run(sender, func(t *testing.T) {
			helm := harness.NewHelm(t, 3, cluster)
			for _, chart := range []string{once, twice} {
				if sender == "kubectl" {
					helm.Kubectl("apply", "-f", "-").Stdin(helm.Command("template", chart).OK()).OK()
				} else {
					helm.Command("upgrade", "-i", "app", chart).Env("HELM_DRIVER=" + sender).OK()
				}
			}
			wantLevels(t, helm, "info")
			helm.Program(harness.Chartshim(t), "--from-cluster", "--namespace", helm.Namespace).Env("HELM_DRIVER=" + sender).
				Stdin(helm.Command("template", twice).OK()).Fails("env LEVEL")
		})
	}
}
