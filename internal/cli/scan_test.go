package cli

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
)

type storedRevision struct {
	namespace, name  string
	revision         int
	status, manifest string
	// extra are further fields of the record.
	extra string
}

func (r storedRevision) secret() string {
	record := fmt.Sprintf(`{"chart":{"metadata":{"name":"app","version":"1.0.0"}},"config":{"password":"hunter2"},"manifest":%q%s}`, r.manifest, r.extra)
	payload := base64.StdEncoding.AppendEncode(nil, base64.StdEncoding.AppendEncode(nil, []byte(record)))
	return fmt.Sprintf(`{"metadata":{"name":"%s.v%d","namespace":%q,"labels":{"name":%[1]q,"version":"%[2]d","status":%[4]q}},"data":{"release":%q}}`,
		r.name, cmp.Or(r.revision, 1), r.namespace, cmp.Or(r.status, "deployed"), payload)
}

// scanned is a 1.21 server that takes no write, and lists one record a page.
type scanned struct {
	records []storedRevision
	// cronJobs holds the metadata of each.
	cronJobs, forbidden []string
}

func (s scanned) start(t *testing.T) {
	t.Helper()
	cronJobs := `"resources":[{"name":"cronjobs","kind":"CronJob","namespaced":true}]}`
	baseline := `{"metadata":{"name":"a","labels":{"pod-security.kubernetes.io/enforce":"baseline"}}}`
	answers := map[string]string{
		"/version":                `{"gitVersion":"v1.21.2"}`,
		"/api":                    `{"versions":["v1"]}`,
		"/api/v1":                 `{"groupVersion":"v1","resources":[{"name":"serviceaccounts","kind":"ServiceAccount"},{"name":"pods","kind":"Pod"}]}`,
		"/apis":                   `{"groups":[{"name":"batch","versions":[{"groupVersion":"batch/v1","version":"v1"},{"groupVersion":"batch/v1beta1","version":"v1beta1"}]}]}`,
		"/apis/batch/v1":          `{"groupVersion":"batch/v1",` + cronJobs,
		"/apis/batch/v1beta1":     `{"groupVersion":"batch/v1beta1",` + cronJobs,
		"/api/v1/namespaces":      `{"items":[` + baseline + `,{"metadata":{"name":"b"}}]}`,
		"/api/v1/namespaces/a":    baseline,
		"/apis/batch/v1/cronjobs": `{"items":[{"metadata":` + cmp.Or(strings.Join(s.cronJobs, `},{"metadata":`), "{}") + `}]}`,
	}
	for _, r := range s.records {
		answers[fmt.Sprintf("/api/v1/namespaces/%s/secrets/%s.v%d", r.namespace, r.name, cmp.Or(r.revision, 1))] = r.secret()
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch last := path.Base(r.URL.Path); {
		case r.Method != http.MethodGet || slices.Contains(s.forbidden, r.URL.Path):
			w.WriteHeader(http.StatusForbidden)
		case answers[r.URL.Path] != "":
			fmt.Fprint(w, answers[r.URL.Path])
		case last == "secrets":
			_, name, _ := strings.Cut(r.FormValue("labelSelector"), "name=")
			picked := slices.DeleteFunc(slices.Clone(s.records), func(record storedRevision) bool {
				return name != "" && record.name != name || r.URL.Path != "/api/v1/secrets" && path.Base(path.Dir(r.URL.Path)) != record.namespace
			})
			if next := r.FormValue("continue"); len(next) < len(picked) {
				fmt.Fprintf(w, `{"metadata":{"continue":"%sx"},"items":[%s]}`, next, picked[len(next)].secret())
				return
			}
			fallthrough
		case slices.Contains([]string{"configmaps", "cronjobs", "resourcequotas"}, last):
			fmt.Fprint(w, `{"items":[]}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	inFolder(t, map[string]string{
		"kubeconfig":   fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL),
		"patches.yaml": configHeader + "patches:\n- target: {kind: ServiceAccount}\n  patch: '[{op: remove, path: /absent}]'\n",
	})
}

const (
	scanArgs = "scan --kubeconfig kubeconfig "
	envTwice = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: web, env: [{name: A, value: hunter2}, {name: A, value: b}]}]}\n"
)

func (e ending) verdicts() string {
	e.t.Helper()
	var report struct {
		Releases []struct{ Name, Verdict string }
	}
	if err := json.Unmarshal([]byte(e.stdout), &report); err != nil {
		e.t.Fatal(err)
	}
	return fmt.Sprint(report.Releases)
}

func TestScanVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		records     []storedRevision
		args        string
		code        int
		verdict, in string
	}{
		"sound":           {[]storedRevision{{manifest: soundAccount}}, "--config patches.yaml", 0, "ready", `"revision": 1`},
		"goes":            {[]storedRevision{{manifest: oldCronJob}}, "", 1, "blocked", "scan --fix --release web --namespace a --kubeconfig kubeconfig  # once the cluster is at 1.34"},
		"accepted":        {[]storedRevision{{manifest: oldCronJob}}, "--accept api-version", 0, "blocked", `"accepted": true`},
		"rule off":        {[]storedRevision{{manifest: oldCronJob}}, "--disable api-version", 1, "blocked", "batch/v1beta1 CronJob is not served"},
		"no CRD":          {[]storedRevision{{manifest: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}"}}, "--fix", 1, "blocked", "left as it is"},
		"duplicate":       {[]storedRevision{{manifest: envTwice}}, "--fix", 1, "attention", "helm upgrade web REPOSITORY/app --version 1.0.0"},
		"rolled":          {[]storedRevision{{manifest: envTwice}}, "", 1, "attention", "the repair rolls pods (duplicate-env)"},
		"stray field":     {[]storedRevision{{manifest: soundAccount + "colour: red\n"}}, "", 1, "attention", "would refuse it (undeclared-field)"},
		"stray, command":  {[]storedRevision{{manifest: soundAccount + "colour: red\n"}}, "", 1, "attention", `"CHARTSHIM_ENABLE=undeclared-field chartshim helm upgrade web REPOSITORY/app --version 1.0.0`},
		"one reason":      {[]storedRevision{{manifest: envTwice + "---\n" + soundAccount + "colour: red\n"}}, "", 1, "attention", "would refuse it (duplicate-env, undeclared-field)\",\n        \"the repair rolls pods (duplicate-env)\"\n"},
		"hook":            {[]storedRevision{{extra: fmt.Sprintf(`,"hooks":[{"path":"app/hook.yaml","manifest":%q}]`, oldCronJob)}}, "", 1, "attention", "app/hook.yaml"},
		"ceiling":         {[]storedRevision{{extra: `,"chart":{"metadata":{"kubeVersion":"<1.25"}}`}}, "", 1, "attention", "kube-version"},
		"old history":     {[]storedRevision{{revision: 10}, {revision: 9, status: "superseded", manifest: oldCronJob}}, "", 0, "ready", `"revision": 10`},
		"failed since":    {[]storedRevision{{revision: 2, status: "failed"}, {manifest: oldCronJob}, {revision: 3, status: "failed"}}, "", 1, "blocked", `"revision": 1`},
		"pending":         {[]storedRevision{{}, {revision: 2, status: "pending-upgrade"}}, "", 1, "blocked", "helm rollback web 1"},
		"pending, let be": {[]storedRevision{{status: "pending-install"}}, "--fail-on never", 0, "blocked", "helm rollback web 1"},
		"never deployed":  {[]storedRevision{{status: "failed"}, {revision: 2, status: "pending-upgrade"}}, "", 1, "blocked", "helm rollback web 2 --namespace"},
		"uninstalled":     {[]storedRevision{{status: "uninstalled", manifest: oldCronJob}}, "", 0, "ready", "only its history"},
		"garbled":         {[]storedRevision{{extra: "hunter2"}}, "", 2, "blocked", "Secret web.v1 does not hold a Helm release"},
		"garbled since":   {[]storedRevision{{}, {revision: 2, status: "failed", extra: "hunter2"}}, "", 2, "blocked", "Secret web.v2 does not hold a Helm release"},
		"pending inside":  {[]storedRevision{{extra: `,"info":{"status":"pending-upgrade"}`}}, "", 1, "blocked", "revision 1 is pending-upgrade"},
		"not YAML":        {[]storedRevision{{manifest: "a: [hunter2"}}, "", 2, "attention", "not judged"},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range test.records {
				test.records[i].namespace, test.records[i].name = "a", "web"
			}
			scanned{records: append(test.records, storedRevision{namespace: "b", name: "other"})}.start(t)
			end := call{args: scanArgs + "--kube-version 1.34 -o json " + test.args}.run(t).exits(test.code)
			if got := end.verdicts(); got != "[{web "+test.verdict+"} {other ready}]" || strings.Contains(end.stdout+end.stderr, "hunter2") {
				t.Errorf("the verdicts are %s, or a value is told:\n%s", got, end.stderr)
			}
			wantIn(t, end.stdout, test.in)
		})
	}
}

func TestScanFormats(t *testing.T) {
	scanned{records: []storedRevision{{namespace: "a", name: "fine"}, {namespace: "b", name: "web", manifest: strings.Replace(oldCronJob, "nightly", "a|<b>", 1)}}}.start(t)
	for format, wanted := range map[string][]string{
		"text": {"b          web      app-1.0.0  blocked  1.25       batch/v1beta1 CronJob is not served\n  $ chartshim scan --fix", "ready    -\n\nRelease b/web\napp/templates/cron.yaml: CronJob/a|<b>: api-version: would fix: ",
			"Scanned 2 releases for v1.34.0: 1 blocked, 0 attention, 1 ready."},
		"json":     {`"release": "web"`, `"releaseNamespace": "b"`, `"source": "app/templates/cron.yaml"`},
		"sarif":    {`"release": "web"`, `"releaseNamespace": "b"`, `"uri": "app/templates/cron.yaml"`, "release b/web: blocked"},
		"github":   {"::error title=chartshim blocked::release b/web", "::warning title=chartshim api-version::app/templates/cron.yaml: release b/web: CronJob/"},
		"markdown": {"| b | web | app-1.0.0 | blocked |", `| b/web | app/templates/cron.yaml | CronJob/a\|\<b\> | api-version | would fix |`},
	} {
		wantIn(t, call{args: scanArgs + "--kube-version 1.34 -o " + format}.run(t).exits(1).stdout, wanted...)
	}
	wantIn(t, call{args: scanArgs, env: "CHARTSHIM_RELEASE=web REPOSITORY/app --version 1.0.0SHIM_HELM_RELEASE=web"}.run(t).exits(0).stdout, "for v1.21.2: 0 blocked, 0 attention, 2 ready")
	call{args: scanArgs + "--kube-version 1.34 --fix"}.run(t).exits(1, "--fix wrote nothing")
	call{args: "--kube-version 1.34 --fail-on fixed", stdin: oldCronJob}.run(t).exits(1, "1 finding; to go on all the same, set CHARTSHIM_ACCEPT=api-version:CronJob/nightly")
	wantIn(t, call{args: scanArgs + "--release web"}.run(t).exits(0).stdout, "Scanned 1 release ")
	wantIn(t, call{args: scanArgs + "-n empty -o json"}.run(t).exits(0).stdout, `"releases": []`)
	for args, message := range map[string]string{
		"--release absent": "there is no release absent", "-o markdwn": `did you mean "markdown"`, "--kube-version 1.20": "no coming version",
		"--capabilities a.yaml": "takes no --capabilities", "-n a/b": "not the name of a namespace",
		"--fix --helm-release web": "--release chooses",
	} {
		call{args: scanArgs + args}.run(t).exits(2, message).prints("")
	}
}

func TestScanNamesWhatItMayNotReadOrWrite(t *testing.T) {
	alpha := strings.Replace(oldCronJob, "v1beta1", "v2alpha1", 1)
	scanned{
		records:   []storedRevision{{namespace: "a", name: "old", manifest: alpha}, {namespace: "a", name: "shut"}, {namespace: "a", name: "web"}, {namespace: "b", name: "hidden"}},
		forbidden: []string{"/api/v1/secrets", "/api/v1/namespaces/b/secrets", "/api/v1/namespaces/a/secrets/shut.v1", "/apis/batch/v1/cronjobs", "/apis/batch/v1/namespaces/b/cronjobs"},
	}.start(t)
	end := call{args: scanArgs + "--fix -o json"}.run(t).exits(2,
		"may not list secrets in namespace b", "may not list cronjobs in namespace b", "release a/shut: cannot read revision 1", "release a/old: nothing was changed")
	if got := end.verdicts(); got != "[{old blocked} {shut attention} {web ready}]" {
		t.Error(got)
	}
	wantIn(t, end.stdout, `"not judged: its record could not be read"`, `"message": "release a/shut: cannot read revision 1`)
	if end := (call{args: scanArgs + "--release old -n a", env: "CHARTSHIM_FIX=true"}).run(t).exits(1); end.stderr != "" {
		t.Errorf("a variable led to a write: %s", end.stderr)
	}
}

func TestScanFindsObjectsOutsideHelm(t *testing.T) {
	const old, applied = `{"manager":"ci","apiVersion":"batch/v1beta1","time":"2021"}`, `"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\":\"batch/%s\",\"a\":\"hunter2\"}"`
	object := func(name, annotations string, managers ...string) string {
		return fmt.Sprintf(`{"name":%q,"namespace":"a","annotations":{%s},"managedFields":[%s]}`, name, annotations, strings.Join(managers, ","))
	}
	scanned{cronJobs: []string{
		object("applied", fmt.Sprintf(applied, "v1beta1")),
		object("managed", "", old, `{"manager":"other","apiVersion":"batch/v1","time":"2022"}`),
		object("moved-on", "", old, `{"manager":"ci","apiVersion":"batch/v1","time":"2022"}`),
		object("reapplied", fmt.Sprintf(applied, "v1"), strings.Replace(old, "ci", "kubectl-client-side-apply", 1)),
		object("helms", `"meta.helm.sh/release-name":"web"`, old),
		object("exempt", `"chartshim/skip":"all"`, old),
		object("controlled", "", strings.Replace(old, "ci", "kube-controller-manager", 1)),
	}}.start(t)
	wantIn(t, call{args: scanArgs + "--kube-version 1.34"}.run(t).exits(1).stdout, "2 findings outside Helm",
		"namespace a: CronJob/applied: api-version: unfixed:\n    it is outside Helm,\n    and by its last-applied annotation", "CronJob/managed", "field manager ci", "apply it as batch/v1;")
	call{args: scanArgs}.run(t).exits(0)
}

func TestScanGoesByTheNamespacesLevel(t *testing.T) {
	const privileged = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}\n"
	records := []storedRevision{{namespace: "a", name: "guarded", manifest: privileged}, {namespace: "b", name: "free", manifest: privileged}}
	for _, forbidden := range [][]string{nil, {"/api/v1/namespaces"}} {
		scanned{records: records, forbidden: forbidden}.start(t)
		end := call{args: scanArgs + "--kube-version 1.34 -o json"}.run(t).exits(1)
		if wantIn(t, end.stdout, "level baseline will refuse"); end.verdicts() != "[{guarded attention} {free ready}]" || end.stderr != "" {
			t.Errorf("without %v: %s\n%s", forbidden, end.verdicts(), end.stderr)
		}
	}
	scanned{records: records, forbidden: []string{"/api/v1/namespaces", "/api/v1/namespaces/a"}}.start(t)
	call{args: scanArgs + "--kube-version 1.34"}.run(t).exits(0, "warning: the Pod Security level of namespace a could not be read", "--pod-security")
}
