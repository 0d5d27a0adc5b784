//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withHelm makes a working folder with a stand-in for Helm 3 that prints stream.yaml,
// and returns the variables that name it.
func withHelm(t *testing.T, files map[string]string) (env string) {
	t.Helper()
	files["helm"] = "#!/bin/sh\nif [ \"$1\" = version ]; then echo v3.19.0; else /bin/cat stream.yaml; fi\n"
	inFolder(t, files)
	helm, _ := filepath.Abs("helm")
	if err := os.Chmod(helm, 0o700); err != nil {
		t.Fatal(err)
	}
	return "HELM_BIN=" + helm + " "
}

func TestEachRunReplacesItsOwnReleaseInASharedReport(t *testing.T) {
	env := withHelm(t, map[string]string{"stream.yaml": "---\n" + oldCronJob}) + "CHARTSHIM_REPORT=report.json "
	step := func(args, more, want string) {
		t.Helper()
		var output strings.Builder
		p := &process{environ: strings.Fields(env + more), stdin: strings.NewReader(""), stdout: &output, stderr: &output}
		p.run(t.Context(), p.commandLine(strings.Fields("chartshim-helm template "+args)))
		var got struct {
			Findings         []struct{ ReleaseNamespace, Release string }
			Warnings, Errors []struct{ Message string }
		}
		text := textOf(t, "report.json")
		if err := json.Unmarshal([]byte(text), &got); err != nil || strings.Contains(text, "caller") ||
			fmt.Sprint(got.Findings, len(got.Warnings), len(got.Errors)) != want {
			t.Errorf("%s %s: want %s, got\n%s%s", more, args, want, text, &output)
		}
	}
	step("web c --kube-version bad", "", "[] 0 1")
	step("web c --kube-version 1.99", "", "[{default web}] 1 0")
	step("web c --kube-version 1.34", "", "[{default web}] 0 0")
	step("web c --kube-version 1.34", "CHARTSHIM_ENABLE=bad", "[{default web}] 0 1")
	step("web c -n b --kube-version bad", "", "[{default web}] 0 1")
	step("db c --kube-version 1.34", "", "[{default web} {default db}] 0 1")
	step("web c -n b --kube-version 1.34", "", "[{default web} {default db} {b web}] 0 0")
	if err := os.Remove("report.json"); err != nil {
		t.Fatal(err)
	}
	step("c --kube-version 1.34", "", "[{default release-name}] 0 0")
	step("db c --kube-version 1.34", "HELM_CHARTSHIM_CALLER=another", "[{default db}] 0 0")
}

func TestHelmTemplateUsesWhatItIsGivenOrSaysSo(t *testing.T) {
	env := withHelm(t, map[string]string{"crd.yaml": crdOf("Widget"), "stream.yaml": "---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: web}\nsize: 3\n"})
	const template = " helm template web c --kube-version 1.34"
	wantIn(t, call{args: "--crds crd.yaml" + template, env: env}.run(t).exits(0).stdout, `size: "3"`)
	for flags, want := range map[string]string{
		"--helm-version 4":         "warning: the Helm version 4 that chartshim was given is not used",
		"--capabilities prod.yaml": "warning: --capabilities is not used",
	} {
		call{args: flags + template, env: env}.run(t).exits(0, want)
	}
	if end := (call{args: "--crds crd.yaml --helm-version 3" + template, env: env}).run(t).exits(0); strings.Contains(end.stderr, "not ") {
		t.Error(end.stderr)
	}
	stream := textOf(t, "stream.yaml")
	scanned{}.start(t)
	if err := os.WriteFile("stream.yaml", []byte(stream), 0o600); err != nil {
		t.Fatal(err)
	}
	call{args: "--from-cluster -a example.com/v1 helm template web c --kubeconfig kubeconfig", env: env + "CHARTSHIM_CAPABILITIES=nowhere"}.run(t).
		exits(0, "warning: CHARTSHIM_CAPABILITIES is not used: this command goes by the cluster", "warning: --api-versions is not used")
	call{args: "--from-cluster --crds nowhere helm template web c --kubeconfig kubeconfig", env: env}.run(t).exits(2, "--crds: cannot read nowhere")
}

func TestHelmGetsEveryWordAfterItsName(t *testing.T) {
	env := withHelm(t, map[string]string{})
	if err := os.WriteFile("helm", []byte("#!/bin/sh\necho \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, words := range []string{"--help", "-h", "--version", "help check", "__complete up", "completion bash", "list --fail-on x -- -n"} {
		call{args: "--from-cluster --helm-release helm helm " + words, env: env}.run(t).exits(0).prints(words + "\n")
	}
}
