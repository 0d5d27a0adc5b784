package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chartshim/chartshim/e2e/harness"
)

// Helm 4's re-encoding adds newlines to this script, and turns the null into "".
const foldedScript = `apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
  annotations: {example.com/owner: , example.com/tier: low}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: backup
              image: example.com/backup:1.0
              command:
                - sh
                - -c
                - >
                  for dir in a b; do
                    tar -czf /backup/$dir.tgz \
                      /data/$dir;
                  done
`

func TestWrapperInstallsASoundChartAsPlainHelmDoes(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		chart, plain := appChart(t, map[string]string{"templates/backup.yaml": foldedScript}), harness.NewHelm(t, helm.Major, cluster)
		for range 2 {
			plain.Command("upgrade", "-i", "app", chart).OK()
			if said := helm.Wrapped("upgrade", "-i", "app", chart).Succeeds().Stderr; strings.Count(said, "\n") != 1 || !strings.Contains(said, " to create, ") {
				t.Errorf("the wrapper said: %s", said)
			}
			wantField(t, helm, "cronjob/backup", "{.spec}", plain.Kubectl("get", "cronjob/backup", "-o=jsonpath={.spec}").OK())
			if got, want := helm.Command("get", "manifest", "app").OK(), plain.Command("get", "manifest", "app").OK(); got != want {
				t.Errorf("stored:\n%s\nplain Helm stores:\n%s", got, want)
			}
		}

		// Helm copes with a repeated key, so that is no reason to put the script at risk.
		repeated := strings.Replace(foldedScript, "  name: backup\n", "  name: backup\n  labels: {tier: a, tier: b}\n", 1)
		wantText(t, helm.Wrapped("upgrade", "app", appChart(t, map[string]string{"templates/backup.yaml": repeated})).Succeeds().Stderr, "duplicate-key")
		wantField(t, helm, "cronjob/backup", "{.metadata.labels.tier} {.spec}", "b "+plain.Kubectl("get", "cronjob/backup", "-o=jsonpath={.spec}").OK())

		// Helm 4 refuses an empty stream from a post-renderer.
		empty := appChart(t, nil)
		helm.Wrapped("upgrade", "-i", "empty", empty).OK()
		helm.Wrapped("upgrade", "-i", "empty", empty).OK()
	})
}

func oldCRD(group string) string {
	return `apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.` + group + `}
spec: {group: ` + group + `, version: v1, scope: Namespaced, names: {kind: Widget, plural: widgets}}
`
}

// crdChart has a subchart with a v1beta1 CRD, a resource of that kind, and a hook.
func crdChart(t *testing.T, group, hookName string) string {
	t.Helper()
	return appChart(t, map[string]string{
		"Chart.yaml":                     "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0, alias: renamed}]\n",
		"charts/sub/Chart.yaml":          "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/templates/hook.yaml": `{{ define "sub.hook" }}` + hookName + "{{ end }}\n" + oldRoleHook(`{{ include "sub.hook" . }}{{ .Values.unset }}`, "pre-install,pre-upgrade"),
		"templates/widget.yaml":          "apiVersion: " + group + "/v1\nkind: Widget\nmetadata: {name: one}\nspec: {size: 3}\n",
		"charts/sub/crds/widget.yaml":    oldCRD(group),
	})
}

func TestWrapperReachesCRDsAndHooks(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Start(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		group := helm.Namespace + ".example.com"
		chart := crdChart(t, group, "{{ .Release.Name }}-setup")
		helm.Command("install", "app", chart).Fails("failed to install CRD")
		wantText(t, helm.Wrapped("install", "app", chart).Succeeds().Stderr, "crds/widget.yaml", "templates/hook.yaml")
		wantField(t, helm, "widgets."+group+"/one", "{.spec.size}", "3")
		helm.Kubectl("delete", "role/app-setup").OK()
		helm.Wrapped("upgrade", "app", chart).OK()
		helm.Kubectl("get", "role/app-setup").OK()

		group = "generated." + group
		name := strings.Fields(helm.Wrapped("install", "-g", crdChart(t, group, "{{ .Release.Name }}-setup")).OK())[1]
		helm.Kubectl("get", "role/"+name+"-setup").OK()

		group = "random." + group
		random := helm.Wrapped("install", "random", crdChart(t, group, "setup-{{ randAlpha 12 | lower }}"))
		if helm.Major == 4 {
			random.OK()
			return
		}
		before := objectVersions(helm)
		random.Fails("Role/setup-", "templates/hook.yaml", "use Helm 4", "--no-hooks")
		helm.Kubectl("get", "crd/widgets."+group).Fails("NotFound")
		if after := objectVersions(helm); after != before {
			t.Errorf("from %s\nto   %s", before, after)
		}
	})
}

// No dry run gets past such a chart, since a dry run installs no CRDs.
func TestWrapperWithAChartThatInsistsOnItsCRD(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Start(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		insisting := func(group, template string) string {
			return appChart(t, map[string]string{
				"crds/widget.yaml":    oldCRD(group),
				"templates/all.yaml":  template,
				"templates/gate.yaml": `{{ if not (.Capabilities.APIVersions.Has "` + group + `/v1") }}{{ fail "needs its CRD" }}{{ end }}`,
			})
		}
		group := helm.Namespace + ".example.com"
		chart := insisting(group, oldRoleHook("setup", "post-install"))
		helm.Wrapped("install", "app", chart, "--dry-run=server").Fails("needs its CRD")
		helm.Wrapped("install", "app", chart).Env("CHARTSHIM_FAIL_ON=fixed").Fails("--fail-on")
		helm.Kubectl("get", "crd/widgets."+group).Fails("NotFound")
		wantText(t, helm.Wrapped("upgrade", "-i", "app", chart, "--atomic").OK(), "REVISION: 1")
		helm.Kubectl("get", "role/setup").OK()

		helm.Wrapped("install", "sound", insisting("sound."+group, foldedScript)).OK()
		wantText(t, helm.Kubectl("get", "cronjob/backup", "-o=jsonpath={..command[2]}").OK(), "do\n  tar -czf /backup/$dir.tgz \\\n    /data/$dir;\ndone")
		helm.Wrapped("install", "broken", insisting("broken."+group, `{{ fail "bad values" }}`)).Fails("bad values")
		helm.Wrapped("install", "invalid", insisting("undotted", "")).Fails("failed to install CRD")
	})
}

func TestTheChartsCopyKeepsSubchartsOfOneName(t *testing.T) {
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		files := map[string]string{
			"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n" +
				"dependencies: [{name: db, version: 1.0.0, alias: db1}, {name: db, version: 2.0.0, alias: db2}]\n",
			"crds/role.yaml": "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: early, namespace: " + helm.Namespace + "}}",
		}
		for _, n := range []string{"1", "2"} {
			files["charts/v"+n+"/Chart.yaml"] = "{apiVersion: v2, name: db, version: " + n + ".0.0}"
			files["charts/v"+n+"/values.yaml"] = "from: values" + n
			files["charts/v"+n+"/data.txt"] = "file" + n
			files["charts/v"+n+"/templates/map.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }} }, data: {a: {{ .Values.from }} {{ .Files.Get "data.txt" }} }}`
		}
		helm.Wrapped("install", "app", appChart(t, files)).OK()
		helm.Kubectl("get", "role/early").OK()
		wantField(t, helm, "configmaps", "{..data.a}", "values1 file1 values2 file2")
	})
}

func TestOneRandomHookHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	helm := harness.NewHelm(t, 3, harness.Shared(t, "1.34"))
	chart := appChart(t, map[string]string{"templates/hooks.yaml": oldRoleHook("setup", "pre-install") + "---\n" +
		oldRoleHook("teardown", "pre-delete") + "---\n" + oldRoleHook("check-{{ now | unixEpoch }}", "test")})
	wantText(t, helm.Wrapped("install", "app", chart).Succeeds().Stderr, "out of reach")
	helm.Command("uninstall", "app").OK()
	helm.Kubectl("get", "role/setup", "role/teardown").OK()
}

func TestWrapperInstallsFromARegistry(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		folder := t.TempDir()
		helm.Command("package", appChart(t, map[string]string{
			"templates/tidy.yaml": oldCronJob, "templates/hook.yaml": oldRoleHook("setup", "pre-install"),
		}), "--destination", folder).OK()
		archive, err := os.ReadFile(filepath.Join(folder, "app-1.0.0.tgz"))
		harness.Check(t, err)

		registry := http.NewServeMux()
		serve := func(kind, mediaType string, body []byte, tags ...string) (descriptor string) {
			digest := fmt.Sprintf("sha256:%x", sha256.Sum256(body))
			for _, name := range append(tags, digest) {
				registry.HandleFunc("/v2/app/"+kind+"/"+name, func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Content-Type", mediaType)
					w.Header().Set("Docker-Content-Digest", digest)
					http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
				})
			}
			return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digest, len(body))
		}
		serve("manifests", "application/vnd.oci.image.manifest.v1+json", fmt.Appendf(nil, `{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
			serve("blobs", "application/vnd.cncf.helm.config.v1+json", []byte(`{"name": "app", "version": "1.0.0"}`)),
			serve("blobs", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)), "1.0.0")
		server := httptest.NewServer(registry)
		defer server.Close()

		for range 2 {
			helm.Wrapped("upgrade", "-i", "app", "oci://"+server.Listener.Addr().String()+"/app", "--version", "1.0.0", "--plain-http").OK()
		}
		helm.Kubectl("get", "cronjob/tidy", "role/setup").OK()
	})
}

func TestWrapperInstallsFromARepository(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		folder := t.TempDir()
		files := http.FileServer(http.Dir(folder))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "me" || password != "secret" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			files.ServeHTTP(w, r)
		}))
		defer server.Close()
		helm.Command("package", appChart(t, map[string]string{
			"templates/tidy.yaml": oldCronJob, "templates/hook.yaml": oldRoleHook("setup", "pre-install"),
		}), "--destination", folder).OK()
		helm.Command("repo", "index", folder).OK()

		helm.Wrapped("install", "app", "app", "--repo", server.URL).Fails("401")
		helm.Wrapped("install", "app", "app", "--repo", server.URL, "--username", "me", "--password", "secret", "--version", "1.0.0").OK()
		helm.Kubectl("get", "cronjob/tidy", "role/setup").OK()
		helm.Wrapped("repo", "add", "mine", server.URL, "--username", "me", "--password-stdin").Stdin("secret").OK()
		wantText(t, helm.Wrapped("upgrade", "app", "mine/app").OK(), "REVISION: 2")
		helm.Wrapped("uninstall", "app").OK()
		if told := helm.Wrapped("install", "--generate-name", "mine/app").OK(); !regexp.MustCompile(`NAME: app-\d+\n`).MatchString(told) {
			t.Errorf("the release is not named as Helm would name it:\n%s", told)
		}
	})
}

func TestWrapperTakesValuesAsHelmDoes(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		helm.Wrapped("-n", helm.Namespace, "upgrade", "-if", "-", "app", chart).Env("HELM_NAMESPACE=").Stdin("level: piped").OK()
		wantLevels(t, helm, "piped")
		helm.Wrapped("upgrade", "app", chart, "--set-file", "level=-").Stdin("filed").OK()
		wantLevels(t, helm, "filed")
		downloader := harness.Files(t, map[string]string{"plugin.yaml": "{name: vault, version: 1.0.0, downloaders: [{command: get, protocols: [vault]}]}"})
		harness.Check(t, os.Symlink(executable(t, "echo level: downloaded"), filepath.Join(downloader, "get")))
		helm.Wrapped("plugin", "install", downloader).OK()
		helm.Wrapped("upgrade", "app", chart, "-f", "vault://values").OK()
		wantLevels(t, helm, "downloaded")
		helm.Program("bash", "-c", `"$0" helm upgrade app "$1" -f <(echo level: substituted)`, harness.Chartshim(t), chart).OK()
		helm.Wrapped("upgrade", "--reuse-values", "--set=unused=1", "--", "app", chart).OK()
		wantLevels(t, helm, "substituted")
		if output := helm.Wrapped("upgrade", "app", chart, "-o", "json").OK(); !strings.HasPrefix(output, `{"name":"app"`) {
			t.Errorf("stdout is not Helm's JSON alone: %.100s", output)
		}
	})
}

func TestWrapperRunsAfterTheUsersPostRenderer(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		renderer := executable(t, `exec sed "s/OTHER/$1/"`)
		if helm.Major == 4 {
			helm.Command("plugin", "install", harness.Files(t, map[string]string{"plugin.yaml": fmt.Sprintf(
				"{apiVersion: v1, type: postrenderer/v1, name: mine, version: 1.0.0, runtime: subprocess, runtimeConfig: {platformCommand: [{command: %q}]}}", renderer)})).OK()
			renderer = "mine"
		}
		// It makes a duplicate, which only a later post-renderer can see.
		report := filepath.Join(t.TempDir(), "report.json")
		helm.Wrapped("install", "app", envChart(t, levelOnce), "--post-renderer", renderer, "--post-renderer-args", "LEVEL").Env("CHARTSHIM_REPORT=" + report).OK()
		wantField(t, helm, "deployment/web", "{..env[*].name} {..env[*].value}", "LEVEL debug")
		wantText(t, reportedRules(t, report), "duplicate-env")
	})
}

func TestWrapperTemplate(t *testing.T) {
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := appChart(t, map[string]string{"templates/tidy.yaml": oldCronJob, "templates/hook.yaml": oldRoleHook("setup", "pre-install")})
		if got, want := helm.Wrapped("template", chart).OK(), helm.Command("template", chart).OK(); got != want {
			t.Errorf("with no target:\n%s\nwant:\n%s", got, want)
		}
		for _, command := range []*harness.Cmd{
			helm.Wrapped("template", chart, "--kube-version", "v1.30.2-gke.100"),
			helm.Wrapped("template", chart, "--validate"),
			helm.Wrapped("template", chart).Env("CHARTSHIM_KUBE_VERSION=1.30"),
			helm.Wrapped("template", chart).Env("CHARTSHIM_FROM_CLUSTER=true"),
		} {
			wantText(t, command.OK(), "apiVersion: batch/v1\n", "apiVersion: rbac.authorization.k8s.io/v1\n")
		}
		asks := appChart(t, map[string]string{"templates/a.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: has-{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} }}`})
		wantText(t, helm.Wrapped("template", asks, "--dry-run=server").OK(), "has-true")

		// Helm prints its progress on stdout, ahead of the stream.
		parent := appChart(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: app, version: 1.0.0, repository: 'file://" + chart + "'}]}"})
		wantText(t, helm.Wrapped("template", parent, "--kube-version=1.30", "--dependency-update").OK(), "Saving 1 charts", "apiVersion: batch/v1\n")

		folder := t.TempDir()
		helm.Wrapped("template", chart, "--kube-version=1.30", "--output-dir", folder).OK()
		written, err := os.ReadFile(filepath.Join(folder, "app/templates/tidy.yaml"))
		harness.Check(t, err)
		wantText(t, string(written), "apiVersion: batch/v1\n")
	})
}

func TestWrapperIsHelmfilesHelm(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, eksCluster(t), func(t *testing.T, helm *harness.Helm) {
		folder := harness.Files(t, map[string]string{"helmfile.yaml": fmt.Sprintf(`releases:
  - {name: old, namespace: %[1]s, chart: %[2]q, values: [{logLevel: warn}]}
  - {name: picky, namespace: %[1]s, chart: %[3]q}
`, helm.Namespace, harness.Path("examples/old-chart"), versionChart(t))})
		link := filepath.Join(folder, "chartshim-helm")
		harness.Check(t, os.Symlink(harness.Chartshim(t), link))
		helmfile := func(command string) {
			helm.Program(harness.Tool(t, "helmfile", "helmfile"), "--helm-binary", link, command).Env("HELMFILE_UPGRADE_NOTICE_DISABLED=1").Dir(folder).OK()
		}
		helmfile("sync")
		wantField(t, helm, "deployment/old", "{..env[*].value}", "warn")
		helm.Kubectl("get", "configmap/seen").OK()
		helmfile("destroy")
		helm.Kubectl("get", "deployment/old").Fails("NotFound")
	})
}
