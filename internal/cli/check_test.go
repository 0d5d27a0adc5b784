package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

const for134 = "CHARTSHIM_KUBE_VERSION=1.34"

func TestCheckExitCodes(t *testing.T) {
	files := map[string]string{
		"sound.yaml": soundAccount, "old.yaml": oldCronJob, "gone.yaml": goneForGood,
		"lossy.yaml": soundAccount + "---\n" + oldPolicy, "broken.yaml": "kind: [",
	}
	for args, want := range map[string]int{
		"sound.yaml":                       0,
		"old.yaml":                         1,
		"-":                                1,
		"old.yaml --diff":                  1,
		"old.yaml --fail-on lossy":         0,
		"gone.yaml --fail-on never":        0,
		"old.yaml lossy.yaml --fix":        0,
		"old.yaml gone.yaml --fix":         1,
		"old.yaml --fix --fail-on fixed":   1,
		"lossy.yaml --fix --fail-on lossy": 1,
		"broken.yaml --fail-on never":      2,
		"absent.yaml":                      2,
		"--fix -":                          2,
		"old.yaml --diff --output json":    2,
		"old.yaml --output yaml":           2,
	} {
		t.Run(args, func(t *testing.T) {
			inFolder(t, files)
			call{args: "check " + args, env: for134, stdin: oldCronJob}.run(t).exits(want)
		})
	}
}

func TestCheckGoesOnPastABrokenFile(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": "kind: [", "b.yaml": oldCronJob})
	got := call{args: "check", env: for134}.run(t).exits(2, "a.yaml:1: not valid YAML")
	wantIn(t, got.stdout, "b.yaml:2: CronJob/nightly: api-version: would fix: converted ", "1 finding (would fix 1), 1 error. Nothing was written")
	if strings.Contains(got.stdout, "\x1b") || textOf(t, "b.yaml") != oldCronJob {
		t.Error("a plain check is to write neither colour nor files")
	}
}

func TestNoVariableMakesCheckWrite(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": oldCronJob})
	call{args: "check", env: for134 + " CHARTSHIM_FIX=true"}.run(t).exits(1)
	if textOf(t, "a.yaml") != oldCronJob {
		t.Error("the file was rewritten")
	}
}

func TestAPatchIsExemptedAsAnObjectIs(t *testing.T) {
	for skip, want := range map[string]int{"duplicate-env, all": 0, "api-version": 0, "api-versions": 1} {
		inFolder(t, map[string]string{
			"kustomization.yaml": "patches: [{path: patch.yaml, target: {kind: CronJob}}]\n",
			"patch.yaml":         "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata:\n  name: a\n  annotations:\n    chartshim/skip: " + skip + "\n",
		})
		call{args: "check", env: for134}.run(t).exits(want)
	}
}

func TestCheckJSONIsTheReport(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": "kind: [", "b.yaml": oldCronJob})
	got := call{args: "check --report r.out", env: for134 + " CHARTSHIM_OUTPUT=json"}.run(t).exits(2)
	got.prints(textOf(t, "r.out"))
	wantIn(t, got.stdout, `"file": "a.yaml"`, `"file": "b.yaml"`)
}

func TestCheckWarnsWhereItFoundNothingToCheck(t *testing.T) {
	inFolder(t, map[string]string{"values.yaml": "replicas: 2\n"})
	call{args: "check", env: for134}.run(t).exits(0, "found no manifest")
	call{args: "check values.yaml", env: for134}.run(t).exits(0, "values.yaml holds no Kubernetes object")
}

func TestCheckWarnsOfAConfigThatItDoesNotRead(t *testing.T) {
	inFolder(t, map[string]string{"app/.chartshim.yaml": configHeader + "disable: [all]\n", "app/job.yaml": oldCronJob})
	call{args: "check app", env: for134}.run(t).exits(1, ".chartshim.yaml was not read")
	t.Chdir("app")
	if got := (call{args: "check", env: for134}).run(t).exits(0); got.stderr != "" {
		t.Errorf("stderr: %s", got.stderr)
	}
}

// savedAs returns a stream in the forms in which people save one, by file name.
func savedAs(stream string) map[string]string {
	crlf := strings.ReplaceAll(stream, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return map[string]string{
		"plain.yaml": stream, "crlf.yml": crlf, "bom.yaml": "\ufeff" + stream, "utf16.yaml": string(wide),
		"no end.yaml": strings.TrimSpace(stream), "sub dir/größe #1.yaml": stream,
	}
}

func TestFixAndDiffKeepHowAFileWasSaved(t *testing.T) {
	const tail = "---\nkind: CronJob\nmetadata: {name: größe}\napiVersion: batch/v1beta1\n"
	before := savedAs(oldCronJob + tail)
	after := savedAs(strings.ReplaceAll(oldCronJob+tail, "v1beta1", "v1"))
	wantRepaired := func(t *testing.T) {
		t.Helper()
		for name := range maps.Keys(before) {
			if got := textOf(t, name); got != after[name] {
				t.Errorf("%s is %q, want %q", name, got, after[name])
			}
		}
		call{args: "check", env: for134}.run(t).exits(0).prints("Checked 6 files: no findings.\n")
	}
	t.Run("fix", func(t *testing.T) {
		inFolder(t, before)
		wantIn(t, call{args: "check --fix", env: for134}.run(t).exits(0).stdout, "\n  also bom.yaml:11: CronJob/größe\n", "12 findings (12 fixed). Rewrote 6 files.")
		wantRepaired(t)
	})
	t.Run("diff", func(t *testing.T) {
		if _, err := exec.LookPath("git"); err != nil {
			t.Skip("needs git")
		}
		inFolder(t, before)
		git := exec.Command("git", "apply")
		git.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		git.Stdin = strings.NewReader(call{args: "check --diff", env: for134}.run(t).exits(1, "12 findings").stdout)
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		wantRepaired(t)
	})
}

func TestRepairingDuplicatesWarnsOfTheNextApply(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, env: [{name: A}, {name: A}]}]}\n"
	inFolder(t, map[string]string{"pod.yaml": pod, "job.yaml": oldCronJob})
	call{args: "check --diff pod.yaml", env: for134}.run(t).exits(1, "kubectl replace")
	call{args: "check --fix pod.yaml", env: for134}.run(t).exits(0, "kubectl replace")
	if got := (call{args: "check --fix", env: for134}).run(t).exits(0); got.stderr != "" {
		t.Errorf("stderr: %s", got.stderr)
	}
}

func TestCheckWarnsOfAnEmptyPipe(t *testing.T) {
	call{args: "check -", env: for134}.run(t).exits(0, "stdin is empty")
}

// Whoever takes --report for a switch gives it the next word.
func TestReportReplacesNoManifest(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": oldCronJob, "b.yaml": soundAccount, "r.json": "stale"})
	call{args: "check --report a.yaml b.yaml", env: for134}.run(t).exits(2, "a.yaml: it holds a manifest")
	call{args: "check --report --fix", env: for134}.run(t).exits(2, "--report needs a file")
	if textOf(t, "a.yaml") != oldCronJob {
		t.Error("the manifest was replaced")
	}
	for range 2 {
		call{args: "check --report r.json b.yaml", env: for134}.run(t).exits(0)
	}
}

func TestCheckOfReleases(t *testing.T) {
	const release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n" +
		"  chart: {spec: {chart: web, sourceRef: {kind: GitRepository, name: own}}}\n"
	inFolder(t, map[string]string{
		"flux.yaml": release, "web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "web/templates/job.yaml": oldCronJob,
		"argo.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: far}\nspec: {source: {repoURL: example.invalid, chart: web}}\n",
	})
	call{args: "check --flux-patches", env: for134}.run(t).exits(2, "needs --diff")
	wantIn(t, call{args: "check -o json", env: for134}.run(t).exits(1).stdout, `"release": "web"`, `"rule": "not-checked"`)
	wantIn(t, call{args: "check --diff --flux-patches", env: for134}.run(t).exits(1).stdout, "+  postRenderers:")
	if textOf(t, "flux.yaml") != release {
		t.Error("--diff wrote the patches")
	}
	call{args: "check --fix --flux-patches --accept not-checked", env: for134}.run(t).exits(0)
	wantIn(t, call{args: "check", env: for134}.run(t).exits(1).stdout, "Checked 2 files and 1 release: 1 finding (1 unfixed)")
}

func TestReleasesOfOneNameAreToldApart(t *testing.T) {
	const release = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec: {destination: {namespace: c}, source: {path: app}}\n"
	inFolder(t, map[string]string{
		"app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "app/templates/cron.yaml": oldCronJob,
		"helmfile.yaml":         "releases: [{name: web, namespace: a, chart: ./app}, {name: web, namespace: b, chart: ./app}]",
		"eu/kustomization.yaml": "resources: [web.yaml]", "eu/web.yaml": release,
	})
	var got struct {
		Findings []struct{ Release, ReleaseNamespace, Overlay string }
	}
	overlay := filepath.FromSlash("eu/kustomization.yaml")
	err := json.Unmarshal([]byte(call{args: "check -o json", env: for134}.run(t).exits(1).stdout), &got)
	if want := "[{web a } {web b } {web c " + overlay + "}]"; err != nil || fmt.Sprint(got.Findings) != want {
		t.Errorf("got %v, %v; want %s", got.Findings, err, want)
	}
	wantIn(t, call{args: "check", env: for134}.run(t).stdout, "Release a/web\n", "Release b/web\n", "Release c/web in "+overlay+"\n")
}

func TestCheckRefusesALargeListOfNoObjects(t *testing.T) {
	inFolder(t, map[string]string{"list.yaml": "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat("- data: {a: b}\n", 10_000)})
	call{args: "check", env: for134}.run(t).exits(2, "list.yaml:4: not a Kubernetes object")
}

const argoApplication = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n  source: "

func TestCheckPassesOnlyWhatItCheckedOrWasToldOf(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": argoApplication + "{repoURL: 'https://example.com', chart: web}"})
	wantIn(t, call{args: "check", env: for134}.run(t).exits(1).stdout, "a.yaml:1: Application/web: not-checked: unfixed")
	call{args: "check --accept not-checked:Application/other", env: for134}.run(t).exits(1)
	call{args: "check --accept not-checked:Application/web", env: for134}.run(t).exits(0)
	wantIn(t, call{args: "check -", env: for134, stdin: textOf(t, "a.yaml")}.run(t).exits(1).stdout, "stdin: Application/web: not-checked")
	call{args: "check --disable not-checked", env: for134}.run(t).exits(0, "Application/web was not checked")
}

func TestAConfigsFailOnNeverMakesCheckMoreLenient(t *testing.T) {
	for _, c := range []struct {
		failOn, args, env string
		code              int
	}{{"unfixed", "", "", 1}, {"never", "", "", 1}, {"unfixed", "--fix", "", 0}, {"fixed", "--fix", "", 1}, {"fixed", "--fail-on lossy", "", 0}, {"fixed", "", "CHARTSHIM_FAIL_ON=never", 0}} {
		inFolder(t, map[string]string{"a.yaml": oldCronJob, ".chartshim.yaml": configHeader + "failOn: " + c.failOn})
		call{args: "check " + c.args, env: for134 + " " + c.env}.run(t).exits(c.code)
	}
}

func TestCheckRendersAnApplicationAsThePluginDoes(t *testing.T) {
	const pod = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: '%s'}\nspec: {template: {spec: {containers: [{name: c, env: [{name: A}, {name: A}]}]}}}\n"
	check := func(path, parameters, config string) ending {
		inFolder(t, map[string]string{
			"a.yaml":         argoApplication + "{path: " + path + ", plugin: {name: chartshim, parameters: [" + parameters + "]}}",
			"web/Chart.yaml": appChartYAML, "web/.chartshim.yaml": configHeader + config, "plain/a.yaml": fmt.Sprintf(pod, "plain"),
			"web/templates/a.yaml": fmt.Sprintf(pod, "{{ .Values.name }}-{{ substr 0 2 .Capabilities.HelmVersion.Version }}"),
		})
		return call{args: "check a.yaml", env: for134}.run(t)
	}
	const named, none = "{name: set, map: {name: $ARGOCD_APP_NAME}}", "{name: dedupe-sync, string: none}"
	wantIn(t, check("web", named, "").exits(1).stdout, "Deployment/web-v4: duplicate-env: unfixed", "migrate")
	wantIn(t, check("web", named+","+none, "helmVersion: 3").exits(1).stdout, "Deployment/web-v3: duplicate-env: would fix")
	check("web", named, "accept: [duplicate-env]").exits(0)
	check("web", "{name: config, string: '{apiVersion: chartshim/v1, kind: Config, disable: [duplicate-env]}'}", "").exits(0)
	check("web", "{name: value-files, array: [a]}", "").exits(2, "a.yaml:1: Application/web: unknown parameter")
	check("web", "{name: skip-crds, string: true}", "").exits(2, "quote numbers and booleans")
	wantIn(t, check("plain", "", "").exits(1).stdout, filepath.Join("plain", "a.yaml"), "Deployment/plain: duplicate-env: unfixed")
}
