package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

const (
	appChartYAML = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	oldRole      = "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata:\n  name: "
	// showsRelease prints the release, the target and the values on one line.
	showsRelease = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: seen}\ndata:\n  seen: |\n" +
		`    {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "x.io/v1/X" }} {{ toJson .Values }}` + "\n"
)

func inOutdatedChart(t *testing.T, more testfiles.Files) {
	t.Chdir(testfiles.Write(t, testfiles.Files{
		"app/Chart.yaml":            appChartYAML,
		"app/crds/roles.yaml":       oldRole + "first\n---\n# Source: app/../../forged.yaml\n" + oldRole + "second\n",
		"app/templates/hook.yaml":   oldRole + "hook\n  annotations: {helm.sh/hook: pre-install}\n",
		"app/templates/policy.yaml": oldPolicy,
		"app/templates/sound.yaml":  soundAccount,
	}, more))
}

func renders(t *testing.T, args string) ending {
	t.Helper()
	return call{args: "template app --kube-version 1.34 -n shop --include-crds " + args}.run(t)
}

func TestTemplateRepairsHooksAndCRDs(t *testing.T) {
	inOutdatedChart(t, nil)
	got := renders(t, "").exits(0, "also Role/second, Role/hook", "lossy").stdout
	if strings.Contains(got, "v1beta1") || strings.Count(got, "kind: Role\n") != 3 {
		t.Errorf("not repaired:\n%s", got)
	}
	renders(t, "--fail-on lossy").exits(1).prints("")
}

func TestShowOnly(t *testing.T) {
	inOutdatedChart(t, nil)
	renders(t, "-s templates/sound.yaml --fail-on fixed").exits(0).prints("---\n# Source: app/templates/sound.yaml\n" + soundAccount)
	renders(t, "-s templates/hook.yaml --fail-on fixed").exits(1, "Role/hook").prints("")
	wantIn(t, renders(t, "-s crds/*").exits(0).stdout, "v1\nkind: Role\nmetadata:\n  name: second")
	renders(t, "-s templates/policy.yaml").exits(2, "PodSecurityPolicy/strict", "nothing to show").prints("")
	renders(t, "-s templates/absent.yaml").exits(2, "could not find template").prints("")
}

func TestOutputDir(t *testing.T) {
	inOutdatedChart(t, nil)
	absent := func(path string) {
		t.Helper()
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
	renders(t, "--output-dir out --fail-on lossy").exits(1)
	absent("out")

	for range 2 {
		wantIn(t, renders(t, "--output-dir out").exits(0).stdout, "hook.yaml\n")
		if hook := textOf(t, "out/app/templates/hook.yaml"); strings.Count(hook, "k8s.io/v1\n") != 1 {
			t.Errorf("the hook's file holds:\n%s", hook)
		}
	}
	wantIn(t, textOf(t, "out/app/crds/roles.yaml"), "first", "second")
	absent("forged.yaml")
	absent("out/app/templates/policy.yaml")

	testfiles.WriteIn(t, ".", testfiles.Files{
		"kept/file": "kept", "by-file/app/templates/sound.yaml": "-> ../../../kept/file", "by-folder/app/templates": "-> ../../kept",
	})
	renders(t, "--output-dir by-file").exits(0)
	renders(t, "--output-dir by-folder").exits(2, "cannot write").prints("")
	absent("kept/sound.yaml")
	absent("by-folder/app/crds/roles.yaml")
	if textOf(t, "kept/file") != "kept" {
		t.Error("wrote through a symlink")
	}
}

func TestAFileOutlivesItsFirstDocument(t *testing.T) {
	inOutdatedChart(t, testfiles.Files{
		"app/crds/a.yaml":     oldPolicy + "---\n" + oldRole + "after-policy\n",
		"app/crds/twice.yaml": oldRole + "after-policy\n---\n" + oldRole + "after-copy\n",
		"app/crds/void.yaml":  oldRole + "after-policy\n---\n" + oldRole + "after-copy\n",
	})
	renders(t, "--output-dir out").exits(0)
	for file, name := range map[string]string{"crds/a.yaml": "after-policy", "crds/twice.yaml": "after-copy"} {
		for _, got := range []string{textOf(t, "out/app/"+file), renders(t, "-s "+file).exits(0).stdout} {
			if !strings.Contains(got, name) || strings.Count(got, "kind:") != 1 || strings.Count(got, "# Source:") != 1 {
				t.Errorf("%s holds:\n%s", file, got)
			}
		}
	}
	renders(t, "-s crds/void.yaml").exits(2, "nothing to show")
}

func TestTemplateSettings(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	inOutdatedChart(t, testfiles.Files{"app/templates/seen.yaml": showsRelease})
	const eks = "template app --kube-version v1.27.3-eks-a5565ad "
	for want, c := range map[string]call{
		"release-name default v1.27.3+build-eks-a5565ad false {}": {args: eks + "--kube-token t --kube-as-group g --kube-insecure-skip-tls-verify --color never --colour never --content-cache c"},
		"release-name helm v1.27.3-eks-a5565ad true {}":           {args: eks + "--keep-kube-version -a x.io/v1/X", env: "HELM_NAMESPACE=helm"},
		`n2 own v1.27.3+build-eks-a5565ad false {"a":1}`:          {args: eks + "--name-template n{{1|add1}} -n own -f -", env: "HELM_NAMESPACE=helm", stdin: "a: 1"},
	} {
		wantIn(t, c.run(t).exits(0).stdout, want)
	}
	for want, args := range map[string]string{
		"needs a chart": "template", "3 arguments": eks + "b c", "no target": "template app",
		"chartshim helm template": eks + "--validate", "pipe its output": eks + "--post-renderer cat",
		"only the kubeconfig": "template app --from-cluster --kube-as-user me",
	} {
		call{args: args}.run(t).exits(2, want).prints("")
	}
}

func TestHelmsWarningsHideValues(t *testing.T) {
	inOutdatedChart(t, testfiles.Files{"app/values.yaml": "db: {password: hunter2}"})
	for _, command := range []string{"template", "check --fail-on never"} {
		got := call{args: command + " app --kube-version 1.34 --set db.password.from=vault"}.run(t).exits(0, "warning: destination for app.db.password is a table")
		if strings.Contains(got.stderr, "hunter2") {
			t.Errorf("%s printed the value:\n%s", command, got.stderr)
		}
	}
}
