package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// TestUpgrades holds every story that needs controllers, so that they share one cluster.
func TestUpgrades(t *testing.T) {
	t.Parallel()
	cluster := harness.StartWithControllers(t, "1.34")
	cluster.Kubectl(t, "create", "--filename=-").Stdin(manifestOf("v1", "Node", "one", "")).OK() // for DaemonSets
	for _, story := range slices.Concat(refusalStories, keepStories, conflictStories, replaceStories, raceStories, killStories()) {
		for _, major := range []int{3, 4} {
			if story.only == 0 || story.only == major {
				t.Run(fmt.Sprint(story.name, " helm", major), func(t *testing.T) {
					t.Parallel()
					story.play(&releaseRig{Helm: harness.NewHelm(t, major, cluster), t: t, cluster: cluster})
				})
			}
		}
	}
}

// upgradeStory is a piece of a release's life. only keeps it to one Helm.
type upgradeStory struct {
	name string
	only int
	play func(r *releaseRig)
}

// releaseRig works on the release app, in a namespace of its own.
type releaseRig struct {
	*harness.Helm
	t       *testing.T
	cluster *harness.Cluster
	// env is for each run of the wrapper.
	env    []string
	report string
}

const replacing = "CHARTSHIM_ENABLE=replace-immutable"

func manifestOf(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, rest)
}

// workloadOf is named web. spec is empty, or ends in a comma.
func workloadOf(kind, labels, image, spec string) string {
	return manifestOf("apps/v1", kind, "web", fmt.Sprintf("spec: {%s selector: {matchLabels: {%s}}, template: {metadata: {labels: {%[2]s}}, "+
		"spec: {tolerations: [{operator: Exists}], containers: [{name: web, image: %q}]}}}", spec, labels, image))
}

func settingsOf(value string) string {
	return manifestOf("v1", "ConfigMap", "settings", "data: {v: '"+value+"'}")
}

func serviceOf(spec string) string { return manifestOf("v1", "Service", "web", "spec: {"+spec+"}") }

func jobOf(name, image string) string {
	return manifestOf("batch/v1", "Job", name, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: '"+image+"'}]}}}")
}

func claimTemplateOf(metadata, size string) string {
	return "{metadata: {name: " + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
}

func bindingOf(role, user string) string {
	return manifestOf("rbac.authorization.k8s.io/v1", "RoleBinding", "web",
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}\nsubjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "+user+"}]")
}

func roleOf(name string) string {
	return manifestOf("rbac.authorization.k8s.io/v1", "Role", name, "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]")
}

// hookNamed goes where a manifest's name does.
func hookNamed(name, events string) string {
	return name + ", annotations: {helm.sh/hook: '" + events + "'}"
}

func (r *releaseRig) chart(manifests ...string) string {
	return appChart(r.t, map[string]string{"templates/all.yaml": strings.Join(manifests, "")})
}

// install is by plain Helm.
func (r *releaseRig) install(manifests ...string) {
	r.t.Helper()
	r.Command("install", "app", r.chart(manifests...)).OK()
}

// reporting has a run leave its report for wantFinding.
func (r *releaseRig) reporting(command *harness.Cmd) *harness.Cmd {
	r.report = filepath.Join(r.t.TempDir(), "report.json")
	return command.Env("CHARTSHIM_REPORT=" + r.report).Env(r.env...)
}

func (r *releaseRig) shim(args ...string) *harness.Cmd { return r.reporting(r.Wrapped(args...)) }

func (r *releaseRig) upgrade(manifests ...string) *harness.Cmd {
	return r.shim("upgrade", "--install", "app", r.chart(manifests...))
}

// wantFinding looks in the last report for a rule and outcome, such as "ownership unfixed".
func (r *releaseRig) wantFinding(verdict string, texts ...string) {
	r.t.Helper()
	text, err := os.ReadFile(r.report)
	harness.Check(r.t, err)
	var report struct {
		Findings []struct{ Rule, Outcome, Kind, Source, Message string }
	}
	harness.Check(r.t, json.Unmarshal(text, &report))
	for _, f := range report.Findings {
		if line := f.Source + " " + f.Kind + ": " + f.Message; f.Rule+" "+f.Outcome == verdict &&
			!slices.ContainsFunc(texts, func(want string) bool { return !strings.Contains(line, want) }) {
			return
		}
	}
	r.t.Fatalf("no finding %s with %q in:\n%s", verdict, texts, text)
}

// readOnly runs a command, which must send the server nothing but reads and dry runs.
func (r *releaseRig) readOnly(command *harness.Cmd) harness.Result {
	r.t.Helper()
	var writes sync.Map
	result := command.Env(r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
			writes.Store(request.Method+" "+request.URL.Path, true)
		}
		next.ServeHTTP(w, request)
	})).Run()
	for write := range writes.Range {
		r.t.Errorf("%s sent %s\n%s", command, write, result.Stderr)
	}
	return result
}

// refused wants a command to exit 1 with nothing written, and returns what it said.
func (r *releaseRig) refused(command *harness.Cmd) string {
	r.t.Helper()
	result := r.readOnly(command)
	if result.Code != 1 {
		r.t.Fatalf("%s: exit %d, want 1\n%s", command, result.Code, result.Stderr)
	}
	return result.Stderr
}

// limit makes each later run that of the user tenant, who has these rules in the namespace and nothing else.
func (r *releaseRig) limit(rules string) {
	r.Kubectl("create", "--filename=-").Stdin(manifestOf("rbac.authorization.k8s.io/v1", "Role", "tenant", "rules: "+rules) +
		strings.Replace(bindingOf("tenant", "tenant"), "{name: web}", "{name: tenant}", 1)).OK()
	r.env = append(r.env, "HELM_KUBEASUSER=tenant")
}

const (
	allRights = "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"
	// editRights are, like those of the role edit, without a way to change a ControllerRevision.
	editRights = "[{apiGroups: ['', apps], resources: [secrets, configmaps, services, pods, deployments, replicasets, statefulsets], verbs: ['*']}, " +
		"{apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list]}]"
)

const (
	uidPath    = "{.metadata.uid}"
	imagePath  = "{.spec.template.spec.containers[*].image}"
	podsImages = "{.items[*].spec.containers[0].image}"
)

func (r *releaseRig) get(object, path string) string {
	r.t.Helper()
	return r.Kubectl("get", object, "--ignore-not-found", "-o=jsonpath="+path).OK()
}

func (r *releaseRig) want(object, path, want string) {
	r.t.Helper()
	wantField(r.t, r.Helm, object, path, want)
}

func (r *releaseRig) await(object, path, want string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprintf("%s to have %s = %q", object, path, want), func() bool { return r.get(object, path) == want })
}

func (r *releaseRig) patchAs(manager, object, patch string) {
	r.t.Helper()
	r.Kubectl("patch", object, "--field-manager="+manager, "--patch="+patch).OK()
}

func (r *releaseRig) wantNoCopies() {
	r.t.Helper()
	r.want("secrets", `{.items[?(@.type=="chartshim/replaced.v1")].metadata.name}`, "")
}
