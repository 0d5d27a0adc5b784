package cli

import (
	"os"
	"strings"
	"testing"
)

const (
	plainPod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web  # stays\nspec:\n  containers:\n    - name: web\n      image: web:1\n"
	// The second would show if it were applied twice.
	ownPatches = configHeader + `patches:
  - path: patches/priority.patch
  - target: {kind: Pod}
    patch: "[{op: add, path: /spec/containers/-, value: {name: side}}]"
images:
  - {name: web, newName: mirror.example.com/web}
`
	priorityPatch = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {priorityClassName: high}\n"
	patchedPod    = "  name: web  # stays\nspec:\n  containers:\n    - name: web\n      image: mirror.example.com/web:1\n    - name: side\n  priorityClassName: high\n"
)

func inPatchedChart(t *testing.T, config string) {
	t.Helper()
	inFolder(t, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "templates/pod.yaml": plainPod,
		".chartshim.yaml": config, "patches/priority.patch": priorityPatch,
	})
}

func TestPatchesWorkInEveryMode(t *testing.T) {
	inPatchedChart(t, ownPatches+"failOn: advice\n")
	const entry = ": patches[0] (.chartshim.yaml:4)"
	for _, c := range []call{
		{args: "--report r.json", env: for134, stdin: plainPod},
		{args: "template web .", env: for134},
		{args: "argocd generate", env: "KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH=."},
	} {
		wantIn(t, c.run(t).exits(0, "Pod/web: patch: applied"+entry).stdout, patchedPod)
	}
	wantIn(t, textOf(t, "r.json"), `"findings": []`, `"entry": "images[0]"`)
	wantIn(t, call{args: "check .", env: for134}.run(t).exits(0).stdout, "templates/pod.yaml:1: Pod/web: patch: would apply"+entry, "no findings.")

	item := "- " + strings.ReplaceAll(strings.TrimSpace(plainPod), "\n", "\n  ")
	request := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n" + item + "\nfunctionConfig:\n  " +
		strings.ReplaceAll(configHeader, "\n", "\n  ") + "patches: [{path: patches/priority.patch}]\n"
	inPatchedChart(t, "")
	wantIn(t, call{env: for134, stdin: request}.run(t).exits(0).stdout, "priorityClassName: high", "patch: applied")
}

func TestAPatchThatMatchesNothingIsUnfixed(t *testing.T) {
	const config = configHeader + "patches:\n- {target: {kind: Pod, name: server}, patch: 'spec: {}', release: web}\n"
	const told = "Pod/server: patch: unfixed:\n    patches[0] (.chartshim.yaml:4) matches nothing (of that kind there is: web)"
	inPatchedChart(t, config)
	call{args: "template web . --fail-on unfixed", env: for134}.run(t).exits(1, told).prints("")
	call{args: "template other . --fail-on unfixed", env: for134}.run(t).exits(0)
	call{args: "--helm-release web --fail-on unfixed", env: for134, stdin: plainPod}.run(t).exits(1, told)
	call{args: "--fail-on unfixed", env: for134, stdin: plainPod}.run(t).exits(0, "warning: patches[0]", "--helm-release gives it")
	wantIn(t, call{args: "check --helm-release web", env: for134}.run(t).exits(1).stdout, "Chart.yaml: "+told)
}

func TestCheckNeedsAPatchToMatchInOneChart(t *testing.T) {
	const chart = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	inFolder(t, map[string]string{
		"a/Chart.yaml": chart, "a/templates/a.yaml": soundAccount, "b/Chart.yaml": chart, "b/templates/a.yaml": plainPod,
		".chartshim.yaml": ownPatches, "patches/priority.patch": priorityPatch,
	})
	call{args: "check a b", env: for134}.run(t).exits(0)
	call{args: "check a", env: for134}.run(t).exits(1)
}

func TestNoFileIsRewrittenWithAPatch(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": plainPod + "---\n" + oldCronJob, ".chartshim.yaml": ownPatches, "patches/priority.patch": priorityPatch})
	wantIn(t, call{args: "check a.yaml", env: for134}.run(t).exits(1).stdout, "patch: would apply")
	if diff := (call{args: "check --diff a.yaml", env: for134}).run(t).exits(1).stdout; strings.Contains(diff, "mirror") {
		t.Errorf("the diff holds a patch:\n%s", diff)
	}
	call{args: "check --fix a.yaml", env: for134}.run(t).exits(0)
	if got := textOf(t, "a.yaml"); got != plainPod+"---\n"+newCronJob {
		t.Errorf("got\n%s", got)
	}
	wantIn(t, call{args: "check a.yaml", env: for134}.run(t).exits(0).stdout, "no findings.\n")
}

func TestAPatchFileStaysWithinBounds(t *testing.T) {
	naming := func(path string) string { return configHeader + "patches:\n- path: " + path + "\n" }
	inFolder(t, map[string]string{
		"shared.yaml": priorityPatch, "app/pod.yaml": plainPod, "app/.chartshim.yaml": naming("../shared.yaml"),
		"app/link.conf": naming("link.patch"), "app/absent.conf": naming("absent.patch"),
	})
	if err := os.Symlink("../shared.yaml", "app/link.patch"); err != nil {
		t.Fatal(err)
	}
	for config, want := range map[string]string{
		"app/.chartshim.yaml": "app/.chartshim.yaml:4: patches: cannot read shared.yaml: a patch has to lie beside or below the config file",
		"app/link.conf":       "beside or below",
		"app/absent.conf":     "app/absent.conf:4: patches: cannot read app/absent.patch",
	} {
		call{args: "--config " + config, env: for134, stdin: plainPod}.run(t).exits(2, want).prints("")
	}
	t.Chdir("app")
	const argo = "KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH="
	wantIn(t, call{args: "argocd generate", env: argo + "app"}.run(t).exits(0).stdout, "priorityClassName: high")
	call{args: "argocd generate", env: argo + "."}.run(t).exits(2, "outside the repository")
}

func TestNoPatchShowsASecret(t *testing.T) {
	for _, patch := range []string{
		"stringData: {key: k" + canary + "}", "stringData: [k" + canary + "]", "stringData: {script: {a: k" + canary + "}}",
		"stringData: {$patch: k" + canary + "}", "stringData: *k" + canary, "stringData: k" + canary + ": b",
		"[{op: test, path: /data/password, value: k" + canary + "}]", "[{op: add, path: /a/b, value: k" + canary + "}]", "k" + canary,
	} {
		inFolder(t, map[string]string{".chartshim.yaml": configHeader + "patches: [{target: {kind: Secret}, patch: '" + patch + "'}]\n"})
		wantIn(t, told(t, "--kube-version 1.34", secretStream), "patch")
	}
}
