package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// The wrapper must lose nothing, and fail nowhere, where plain Helm does not.

// refusing returns a KUBECONFIG under which one kind of request is forbidden.
func refusing(t *testing.T, cluster *harness.Cluster, method, pathEnd string) string {
	return cluster.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, pathEnd) && strings.Contains(r.Header.Get("Content-Type"), "/merge-patch") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func patchAs(helm *harness.Helm, manager, operations string) {
	helm.Kubectl("patch", "deployment/web", "--field-manager="+manager, "--type=json", "--patch="+operations).OK()
}

func TestTheLiveDedupeLeavesWhatOthersWrote(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		patchAs(helm, "operator", `[
			{"op":"add","path":"/spec/template/spec/containers/0/env/-","value":{"name":"OTHER","value":"override"}},
			{"op":"add","path":"/spec/template/spec/imagePullSecrets","value":[{"name":"cred"},{"name":"cred"}]},
			{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"side","image":"side","env":[{"name":"S","value":"1"},{"name":"S","value":"2"}]}}]`)
		const theirs = `{..env[?(@.name=="OTHER")].value} {..imagePullSecrets[*].name} {..env[?(@.name=="S")].value}`
		for _, level := range []string{"warn", "error"} {
			helm.Wrapped("upgrade", "app", chart, "--set=level="+level).OK()
			wantLevels(t, helm, level)
			wantField(t, helm, "deployment/web", theirs, "x override cred cred 1 2")
		}
		if helm.Major == 4 {
			helm.Wrapped("upgrade", "app", envChart(t, `[{name: LEVEL, value: last}]`), "--server-side=true").OK()
			wantField(t, helm, "deployment/web", `{..imagePullSecrets[0].name} {..containers[1].env[-1].value}`, "cred 2")
		}
	})
}

func TestADuplicateThatNoRecordShowsIsFound(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := envChart(t, levelOnce)
		helm.Major3().Command("install", "app", chart).OK()
		patchAs(helm, "helm", `[{"op":"add","path":"/spec/template/spec/containers/0/env/0","value":{"name":"LEVEL","value":"info"}}]`)
		helm.Wrapped("upgrade", "app", chart, "--set=level=warn").OK()
		wantLevels(t, helm, "warn")
	})
}

func TestTheSecondServerSideUpgradeMeetsNoConflict(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, "1.24")
	chart := appChart(t, map[string]string{"values.yaml": "level: debug\nleast: 1", "templates/web.yaml": webDeployment(levelTwice), "templates/pdb.yaml": `
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: {{ .Values.least }}, selector: {matchLabels: {app: web}}}
`})
	direct, already := harness.NewHelm(t, 4, cluster), harness.NewHelm(t, 4, cluster)
	for _, helm := range []*harness.Helm{direct, already} {
		helm.Major3().Command("install", "app", chart).OK()
		patchAs(helm, "operator", `[{"op":"add","path":"/spec/template/spec/imagePullSecrets","value":[{"name":"cred"}]}]`)
	}
	cluster.Upgrade(t, "1.34")

	// This release has had its first server-side upgrade from plain Helm.
	already.Wrapped("upgrade", "app", chart).OK()
	already.Command("upgrade", "app", chart, "--server-side=true").With(already.PostRenderer("--kube-version=1.34")...).OK()
	wantText(t, already.Kubectl("get", "deployment/web", "-o=jsonpath={..manager}", "--show-managed-fields").OK(), "before-first-apply")
	direct.Wrapped("upgrade", "app", chart, "--server-side=true").OK()

	for _, helm := range []*harness.Helm{direct, already} {
		helm.Wrapped("upgrade", "app", chart, "--set=level=warn,least=2").OK()
		helm.Command("upgrade", "app", chart, "--set=level=error,least=3").With(helm.PostRenderer("--kube-version=1.34")...).OK()
		wantLevels(t, helm, "error")
		wantField(t, helm, "pdb/web", "{.spec.minAvailable}", "3")
		wantField(t, helm, "deployment/web", "{..imagePullSecrets[*].name}", "cred")
	}
}

func TestWhatHelm4ReencodesIsPutBack(t *testing.T) {
	t.Parallel()
	const texts = `apiVersion: v1
kind: PodTemplate
metadata:
  name: texts
  labels: &labels {tier: low}
  annotations: *labels
template:
  spec:
    containers:
      - {name: a, image: a, resources: , workingDir: ''}
      - name: b
        image: b
        args:
          - >
            serve --key={{ randAlpha 8 }} \
              --quiet
            done
          - >+
            kept

`
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.34"))
	const path = "-o=jsonpath={.metadata.annotations.tier} {..args[0]}|{..args[1]}"
	helm.Command("install", "plain", appChart(t, map[string]string{"templates/texts.yaml": texts})).OK()
	random := regexp.MustCompile(`key=\w{8}`)
	want := random.ReplaceAllString(helm.Kubectl("get", "podtemplate/texts", path).OK(), "key")
	wantText(t, want, "low serve --key \\\n  --quiet\ndone\n|kept\n\n")
	helm.Command("uninstall", "plain").OK()
	for release, faulty := range map[string]string{"duplicate": webDeployment(levelTwice), "removed": oldCronJob} {
		chart := appChart(t, map[string]string{"templates/texts.yaml": texts, "templates/faulty.yaml": faulty})
		for range 2 {
			helm.Wrapped("upgrade", "-i", release, chart).Env("CHARTSHIM_FAIL_ON=lossy").OK()
			if got := random.ReplaceAllString(helm.Kubectl("get", "podtemplate/texts", path).OK(), "key"); got != want {
				t.Errorf("%s: got %q, and plain Helm %q", release, got, want)
			}
		}
		helm.Command("uninstall", release).OK()
	}

	report := filepath.Join(t.TempDir(), "report.json")
	helm.Command("install", "bare", appChart(t, map[string]string{"templates/backup.yaml": foldedScript})).
		With(helm.PostRenderer("--kube-version=1.34", "--fail-on=lossy", "--report="+report)...).OK()
	wantText(t, reportedRules(t, report), "helm-reencoding")
}

func TestABlockEndsItsFileAsUnderPlainHelm(t *testing.T) {
	t.Parallel()
	helm := harness.NewHelm(t, 4, harness.Shared(t, "1.34"))
	files := map[string]string{}
	// Helm quotes a block with a space at the end of a line.
	for i, header := range []string{"|", "|+", "|-", ">", ">+", "|\n    spaced "} {
		for newlines := range 3 {
			name := fmt.Sprint("text-", i, "-", newlines)
			for file, name := range map[string]string{name: name, name + "-hook": hookNamed(name+"-hook", "pre-install,pre-upgrade")} {
				files["templates/"+file+".yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  k: " + header + "\n    x" + strings.Repeat("\n", newlines)
			}
		}
	}
	values := func(names ...string) string {
		return helm.Kubectl("get", "configmaps", "-o=jsonpath={..data}").With(names...).OK()
	}
	helm.Command("install", "app", appChart(t, files)).OK()
	want := values()
	for _, faulty := range []string{webDeployment(levelTwice), oldCronJob} {
		files["templates/faulty.yaml"] = faulty
		helm.Wrapped("upgrade", "app", appChart(t, files)).Env("CHARTSHIM_FAIL_ON=lossy").OK()
		if got := values(); got != want || strings.Count(want, "x") != 36 {
			t.Errorf("got %s\nand plain Helm %s", got, want)
		}
	}

	// Alone, nothing in the stream shows that these have lost their newline.
	for _, name := range []string{"text-0-0", "text-5-0"} {
		want, file := values(name), "templates/"+name+".yaml"
		helm.Kubectl("delete", "configmap", name).OK()
		helm.Command("install", name, appChart(t, map[string]string{file: files[file]})).With(helm.PostRenderer()...).OK()
		if got := values(name); got != want {
			t.Errorf("the post-renderer gave %s, and plain Helm %s", got, want)
		}
	}
}

func TestTheWrapperWaitsWhereHelmDoes(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t, "1.34")
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		t.Parallel()
		chart := envChart(t, levelTwice)
		helm.Major3().Command("install", "app", chart).OK()
		var seen sync.Map
		helm.Wrapped("upgrade", "app", chart).Env(cluster.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if _, again := seen.LoadOrStore(r.UserAgent()+r.Method+r.URL.String(), true); !again {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			next.ServeHTTP(w, r)
		})).OK()
		wantLevels(t, helm, "debug")

		login := executable(t, `echo "open the browser" >&2; echo >>"$0.log"; sleep 11
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+cluster.Token+`"}}'`)
		kubeconfig := harness.Files(t, map[string]string{"config": fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
 clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}],
 users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: %q, interactiveMode: Never}}}]}`,
			cluster.URL, cluster.CertificateAuthority(), login)})
		path := filepath.Join(kubeconfig, "config")
		wantText(t, helm.Wrapped("upgrade", "app", chart).Env("KUBECONFIG="+path).Succeeds().Stderr, "open the browser")
		if logins, _ := os.ReadFile(login + ".log"); len(logins) != 1 {
			t.Errorf("the user was asked to log in %d times", len(logins))
		}
	})
}

func TestTheWrapperReadsTheChartThatHelmReads(t *testing.T) {
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		role := "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: early, namespace: " + helm.Namespace + "}}"
		chart := appChart(t, map[string]string{"crds/role.yaml": role})
		beside := helm.Wrapped("install", "app", filepath.Base(chart), "--repo=http://127.0.0.1:1").Dir(filepath.Dir(chart))
		if helm.Major == 4 {
			beside.Fails("127.0.0.1:1")
			helm.Wrapped("install", "app", appChart(t, map[string]string{"crds/role.yaml": role})).OK()
		} else {
			beside.OK()
		}
		helm.Kubectl("get", "role/early").OK()
		wantText(t, helm.Wrapped("install", "other", appChart(t, nil)).Env("CHARTSHIM_KUBE_VERSION=1.30").Succeeds().Stderr, "1.30", "is not used", "1.34")
	})
}

func TestWrapperTemplateSeesTheWholeChartAndEveryKind(t *testing.T) {
	harness.EachHelm(t, nil, func(t *testing.T, helm *harness.Helm) {
		config := "apiVersion: chartshim/v1\nkind: Config\nkubeVersion: '1.34'\napiVersions:\n"
		for i := range 3000 {
			config += fmt.Sprintf("- service%d.provider.example.com/v1beta1/ManagedResource%d\n", i/12, i)
		}
		chart := appChart(t, map[string]string{
			".chartshim.yaml": config,
			"templates/config.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {
 last: "{{ .Capabilities.APIVersions.Has "service249.provider.example.com/v1beta1/ManagedResource2999" }}",
 config: "apiVersion: kubescheduler.config.k8s.io/v1beta3\nkind: KubeSchedulerConfiguration\n"}}`,
			"templates/pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: scheduler}, spec: {volumes: [{name: c, configMap: {name: config}}], containers: [
 {name: c, image: "example.com/kube-scheduler:v1.34.3", command: [kube-scheduler, --config=/c/config], volumeMounts: [{name: c, mountPath: /c}]}]}}`,
		})
		folder := t.TempDir()
		helm.Wrapped("template", chart, "--output-dir", folder).Dir(chart).OK()
		written, err := os.ReadFile(filepath.Join(folder, "app/templates/config.yaml"))
		harness.Check(t, err)
		wantText(t, string(written), `last: "true"`, `kubescheduler.config.k8s.io/v1\n`)
	})
}

func TestHelmsWordsArePassedOnWithoutValues(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		chart := appChart(t, map[string]string{"values.yaml": `password: "x9{{Kq7hidden}}z"`, "templates/a.yaml": "# {{ tpl .Values.password . }}"})
		for _, args := range [][]string{{"install", "app", chart}, {"template", chart, "--kube-version=1.34"}} {
			if said := helm.Wrapped(args...).Fails("templates/a.yaml").Stderr; strings.Contains(said, "Kq7hidden") {
				t.Errorf("%s said: %s", args[0], said)
			}
		}
	})
}
