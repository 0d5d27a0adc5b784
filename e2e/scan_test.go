package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

type scanReport struct {
	Releases []struct {
		Name, Namespace, Verdict, Command string
		Written                           bool
	}
	Findings []struct{ Name, Release, Source, Message string }
}

// verdicts has each release's by its namespace.
func (r scanReport) verdicts() map[string]string {
	verdicts := map[string]string{}
	for _, release := range r.Releases {
		verdicts[release.Namespace] = release.Verdict
	}
	return verdicts
}

func scanCluster(t *testing.T, cluster *harness.Cluster, args ...string) scanReport {
	t.Helper()
	var report scanReport
	output := cluster.Command(t, harness.Chartshim(t), "scan", "--output=json", "--fail-on=never").With(args...).OK()
	harness.Check(t, json.Unmarshal([]byte(output), &report))
	return report
}

// streamRelease is a release named app, alone in the namespace of that name.
type streamRelease struct {
	t                 *testing.T
	helm              *harness.Helm
	namespace, stream string
}

// deploy runs plain Helm with a chart whose APIs a version serves, so only the record can stand in the way.
func (r streamRelease) deploy(command, version string) harness.Result {
	stream := harness.Command(r.t, harness.Chartshim(r.t), "--kube-version", version, "--disable=all", "--enable=api-version,removed-kind").Stdin(r.stream).Run()
	chart := appChart(r.t, map[string]string{"stream": stream.Stdout, "templates/all.yaml": `{{ .Files.Get "stream" }}`})
	return r.helm.Command(command, "app", chart, "--namespace", r.namespace, "--create-namespace", "--no-hooks", "--disable-openapi-validation").Run()
}

// inPairs does a step for each release, two at a time, and returns those for which it is false.
func inPairs(releases []streamRelease, step func(streamRelease) bool) (failed []streamRelease) {
	var workers sync.WaitGroup
	var next atomic.Int32
	passed := make([]bool, len(releases))
	for range 2 {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(releases); i = int(next.Add(1)) - 1 {
				passed[i] = step(releases[i])
			}
		})
	}
	workers.Wait()
	for i, release := range releases {
		if !passed[i] {
			failed = append(failed, release)
		}
	}
	return failed
}

// wantForetold holds a scan to what plain Helm does on 1.34, and returns the releases that it cannot upgrade.
func wantForetold(t *testing.T, releases []streamRelease, foretold map[string]string) []streamRelease {
	t.Helper()
	return inPairs(releases, func(r streamRelease) bool {
		result := r.deploy("upgrade", "1.34")
		if (result.Code != 0) != (foretold[r.namespace] == "blocked") {
			t.Errorf("%s was called %q, and Helm exits %d: %.600s", r.namespace, foretold[r.namespace], result.Code, result.Stderr)
		}
		return result.Code == 0
	})
}

func wantUpgradable(t *testing.T, releases []streamRelease) (failed []streamRelease) {
	t.Helper()
	return inPairs(releases, func(r streamRelease) bool {
		result := r.deploy("upgrade", "1.34")
		if result.Code != 0 {
			t.Errorf("%s cannot be upgraded after --fix: %.600s", r.namespace, result.Stderr)
		}
		return result.Code == 0
	})
}

func caseStream(t *testing.T, pattern string) string {
	t.Helper()
	var stream strings.Builder
	for _, document := range caseDocuments(t, pattern) {
		stream.WriteString("---\n" + document.text + "\n")
	}
	return stream.String()
}

func TestScanForetellsWhatPlainHelmCannotUpgrade(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, "1.21")
	helm3, helm4 := harness.NewHelm(t, 3, cluster), harness.NewHelm(t, 4, cluster)
	cron := caseStream(t, "api-version/cronjob-v1beta1")
	twice := webDeployment(`[{name: LEVEL, value: hunter2}, {name: LEVEL, value: debug}]`)
	releases := []streamRelease{
		{t, helm3, "ingress", caseStream(t, "api-version/ingress-v1beta1")},
		{t, helm4, "autoscaler", caseStream(t, "api-version/hpa-v2beta2")},
		{t, helm3, "crd", caseStream(t, "api-version/crd-v1beta1-schema")},
		{t, helm3, "policy", caseStream(t, "removed-kind/pod-security-policy")},
		{t, helm3, "both", cron + "---\n" + twice},
		{t, helm3, "twice", twice},
		{t, helm4, "sound", webDeployment("[]")},
	}
	var stopped []streamRelease
	for point := range 4 { // around the backup and the record
		stopped = append(stopped, streamRelease{t, helm3, fmt.Sprint("stop-", point), cron})
	}
	inPairs(slices.Concat(releases, stopped), func(r streamRelease) bool {
		if result := r.deploy("install", "1.21"); result.Code != 0 {
			t.Errorf("%s: %s", r.namespace, result.Stderr)
		}
		return true
	})
	cluster.Kubectl(t, "apply", "--validate=false", "-f-").Stdin(strings.ReplaceAll(cron, "name: web", "name: applied")).OK()
	cluster.Kubectl(t, "create", "--validate=false", "--field-manager=terraform", "-f-").Stdin(strings.ReplaceAll(cron, "name: web", "name: created")).OK()
	cluster.Kubectl(t, "create", "cronjob", "modern", "--image=example.com/web", "--schedule=0 3 * * *").OK()
	cluster.Kubectl(t, "label", "--namespace=both", "secret/sh.helm.release.v1.app.v1", "team=a", "--field-manager=operator").OK()
	versions := func(kinds string) string {
		return cluster.Kubectl(t, "get", kinds, "-A", "-o=jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}").OK()
	}

	records := versions("secrets")
	foretold := scanCluster(t, cluster, "--kube-version=1.34", "--fix")
	if got := foretold.verdicts(); got["twice"] != "attention" || got["sound"] != "ready" || versions("secrets") != records {
		t.Errorf("the verdicts are %v, and nothing is blocked yet, so nothing may be written", got)
	}
	var outside []string
	for _, f := range foretold.Findings {
		if f.Release == "" {
			outside = append(outside, f.Name)
		} else if f.Source == "" || strings.Contains(f.Message, "hunter2") {
			t.Errorf("%+v names no template, or tells a value", f)
		}
	}
	if !slices.Equal(outside, []string{"applied", "created"}) {
		t.Errorf("outside Helm it found %q", outside)
	}
	t.Run("the filter at a coming version", func(t *testing.T) {
		result := cluster.Command(t, harness.Chartshim(t), "--from-cluster", "--kube-version=1.34", "--namespace=autoscaler", "--fail-on=unfixed").Stdin(releases[1].stream).Succeeds()
		wantText(t, result.Stdout, "apiVersion: autoscaling/v2\n")
		wantText(t, result.Stderr, "the cluster as it is, at 1.21")
	})

	cluster.Upgrade(t, "1.34")
	blocked := wantForetold(t, releases, foretold.verdicts())
	if len(blocked) != 5 {
		t.Errorf("Helm failed on %d releases", len(blocked))
	}
	const live = "deployments,cronjobs,ingresses,horizontalpodautoscalers"
	before := versions(live)
	for point, r := range stopped {
		killFix(t, cluster, r.namespace, point)
		wantText(t, cluster.Kubectl(t, "get", "secrets", "--namespace", r.namespace, "-o=name").OK(), "sh.helm.release.v1.app.v1")
		if verdict := scanCluster(t, cluster, "--namespace", r.namespace).verdicts()[r.namespace]; (verdict == "blocked") != (point < 3) {
			t.Errorf("after a stop at point %d, the release is %s", point, verdict)
		}
	}
	for _, release := range scanCluster(t, cluster, "--fix").Releases {
		if release.Verdict == "blocked" || release.Written != (foretold.verdicts()[release.Namespace] == "blocked" && release.Namespace != "stop-3") {
			t.Errorf("after --fix: %+v", release)
		}
	}
	if after := versions(live); after != before {
		t.Errorf("--fix changed live objects from %s\nto %s", before, after)
	}
	if stored := helm3.Command("get", "manifest", "app", "--namespace=both").OK(); strings.Count(stored, "LEVEL") != 2 {
		t.Errorf("--fix deduped:\n%s", stored)
	}
	wantText(t, cluster.Kubectl(t, "get", "secrets", "--namespace=both", "--selector=team=a", "-o=name").OK(), "app.v1")
	wantUpgradable(t, slices.Concat(blocked, stopped))
	for _, r := range stopped {
		helm3.Wrapped("restore-original", "app", "1", "--namespace", r.namespace).OK()
		wantText(t, helm3.Command("get", "manifest", "app", "--revision=1", "--namespace", r.namespace).OK(), "batch/v1beta1")
	}
}

// killFix kills scan --fix at a point: 0 is before its first write, 1 after it, and so on.
func killFix(t *testing.T, cluster *harness.Cluster, namespace string, point int) {
	t.Helper()
	var writes atomic.Int32
	var reached atomic.Bool
	killed := make(chan struct{})
	defer close(killed)
	kubeconfig := cluster.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || int(writes.Add(1)) != point/2+1 {
			next.ServeHTTP(w, r)
			return
		}
		if point%2 == 1 {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		reached.Store(true)
		<-killed
	})
	process := harness.Command(t, harness.Chartshim(t), "scan", "--fix", "--namespace", namespace).Env(kubeconfig).Start()
	harness.Eventually(t, "the write", func() bool { return reached.Load() || process.Exited() })
	if process.Kill(); !reached.Load() {
		t.Fatalf("point %d was not reached:\n%s", point, process.Output())
	}
}

// E2E_STREAMS names a folder of rendered streams. Those that 1.21 refuses are left out.
func TestScanForetellsOfYourStreams(t *testing.T) {
	t.Parallel()
	if os.Getenv("E2E_STREAMS") == "" {
		t.Skip("E2E_STREAMS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(os.Getenv("E2E_STREAMS"), "*.yaml"))
	harness.Check(t, err)
	cluster := harness.Start(t, "1.21")
	helm := harness.NewHelm(t, 3, cluster)
	var releases []streamRelease
	for _, path := range paths {
		stream, err := os.ReadFile(path)
		harness.Check(t, err)
		releases = append(releases, streamRelease{t, helm, strings.TrimSuffix(filepath.Base(path), ".yaml"), string(stream)})
	}
	refused := inPairs(releases, func(r streamRelease) bool { return r.deploy("install", "1.21").Code == 0 })
	releases = slices.DeleteFunc(releases, func(r streamRelease) bool { return slices.Contains(refused, r) })
	foretold, counts := scanCluster(t, cluster, "--kube-version=1.34").verdicts(), map[string]int{}
	for _, r := range releases {
		counts[foretold[r.namespace]]++
	}
	t.Logf("%d of %d streams were installed, and called %v", len(releases), len(paths), counts)
	cluster.Upgrade(t, "1.34")
	blocked := wantForetold(t, releases, foretold)
	t.Logf("plain Helm could not upgrade %d", len(blocked))
	scanCluster(t, cluster, "--fix")
	t.Logf("after --fix it could not upgrade %d", len(wantUpgradable(t, blocked)))
}
