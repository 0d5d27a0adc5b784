package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// withDiffPlugin installs the stand-in, or the real plugin from the folder that E2E_HELM_DIFF names.
func withDiffPlugin(t *testing.T) (variable string) {
	t.Helper()
	plugins := t.TempDir()
	harness.Check(t, os.Symlink(cmp.Or(os.Getenv("E2E_HELM_DIFF"), harness.Path("e2e/testdata/diff-plugin")), filepath.Join(plugins, "diff")))
	return "HELM_PLUGINS=" + plugins
}

func TestDiffShowsWhatTheUpgradeChanges(t *testing.T) {
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		plugin, chart := withDiffPlugin(t), envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		before := objectVersions(helm)
		result := helm.Wrapped("diff", "upgrade", "app", chart, "--set", "level=warn").Env(plugin).Succeeds()
		wantText(t, result.Stdout, "warn")
		wantText(t, result.Stderr, "duplicate-env: fixed")
		if after := objectVersions(helm); after != before {
			t.Errorf("from %s\nto   %s", before, after)
		}
		helm.Wrapped("upgrade", "app", chart, "--set", "level=warn").OK()
		if left := helm.Wrapped("diff", "upgrade", "app", chart, "--set", "level=warn").Env(plugin).OK(); left != "" {
			t.Errorf("after the upgrade:\n%s", left)
		}
		withCRD := emptyChart(t, map[string]string{"crds/widget.yaml": ownWidgets(helm).crd(sizeOnly)})
		wantText(t, helm.Wrapped("diff", "upgrade", "app", withCRD, "--include-crds").Env(plugin).OK(), "kind: CustomResourceDefinition")
		unknown := appChart(t, map[string]string{"templates/widget.yaml": ownWidgets(helm).object("v1", "size: 1")})
		helm.Wrapped("diff", "upgrade", "app", unknown).Env(plugin).Fails("Widget")
	})
}

func TestHelmfileDiffsAndApplies(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		old := appChart(t, map[string]string{"values.yaml": "level: debug\n", "templates/web.yaml": webDeployment(levelTwice), "templates/cron.yaml": oldCronJob})
		second := appChart(t, map[string]string{"templates/cron.yaml": strings.Replace(oldCronJob, "tidy", "sweep", 1)})
		folder := harness.Files(t, map[string]string{"helmfile.yaml": fmt.Sprintf(`releases:
  - {name: first, namespace: %[1]s, chart: %[2]q, values: [{level: warn}]}
  - {name: second, namespace: %[1]s, chart: %[3]q}
`, helm.Namespace, old, second)})
		link, report, plugin := filepath.Join(folder, "chartshim-helm"), filepath.Join(folder, "report.json"), withDiffPlugin(t)
		harness.Check(t, os.Symlink(harness.Chartshim(t), link))
		helmfile := func(args ...string) harness.Result {
			return helm.Program(harness.Tool(t, "helmfile", "helmfile"), "--helm-binary", link).With(args...).
				Env("HELMFILE_UPGRADE_NOTICE_DISABLED=1", "CHARTSHIM_REPORT="+report, plugin).Dir(folder).Succeeds()
		}
		wantFindings := func(result harness.Result) {
			t.Helper()
			wantText(t, result.Stdout+result.Stderr, "CronJob/tidy: api-version: fixed", "CronJob/sweep: api-version: fixed", "duplicate-env: fixed")
			text, err := os.ReadFile(report)
			harness.Check(t, err)
			var written struct {
				Findings []struct{ Release, Name string }
			}
			harness.Check(t, json.Unmarshal(text, &written))
			if wantText(t, fmt.Sprint(written), "{first tidy}", "{first web}", "{second sweep}"); len(written.Findings) != 3 {
				t.Errorf("the report has %v", written)
			}
		}

		first := helmfile("diff")
		wantText(t, first.Stdout, "apiVersion: batch/v1\n")
		wantFindings(first)
		if objects := objectVersions(helm); objects != "" {
			t.Errorf("the diff made %s", objects)
		}
		wantFindings(helmfile("apply"))
		wantLevels(t, helm, "warn")
		helmfile("diff", "--detailed-exitcode")
	})
}
