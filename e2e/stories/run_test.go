package stories

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chartshim/chartshim/e2e/harness"
)

type rule string

const (
	customVersion    rule = "custom-version"
	dataLoss         rule = "data-loss"
	destructiveHook  rule = "destructive-hook"
	duplicateEnv     rule = "duplicate-env"
	forgottenConfig  rule = "forgotten-config"
	missingReference rule = "missing-reference"
	podRefusal       rule = "pod-refusal"
	podSecurity      rule = "pod-security"
	releaseState     rule = "release-state"
	immutableField   rule = "immutable-field"
	ownership        rule = "ownership"
	replaceImmutable rule = "replace-immutable"
	serverRefusal    rule = "server-refusal"
	unquotedString   rule = "unquoted-string"
	updateCRDs       rule = "update-crds"
)

// unsafeReplacement are the rules that can say why a replacement is not made.
var unsafeReplacement = []rule{dataLoss, replaceImmutable, immutableField}

type outcome string

const (
	fixed   outcome = "fixed"
	lossy   outcome = "lossy"
	unfixed outcome = "unfixed"
)

type finding struct {
	Rule                rule
	Outcome             outcome
	Kind, Name, Message string
	Stops               bool
}

type report struct {
	Findings, Advice []finding
	Warnings         []struct{ Message string }
}

// patience is far more than a sound wait takes, and far less than Helm's default.
const patience = "--timeout=45s"

// run is one call of `chartshim helm`, through a proxy that notes its writes.
// It starts with the first method that needs it to.
type run struct {
	s          *story
	cmd        *harness.Cmd
	reportFile string
	fault      *fault

	done   chan struct{}
	result harness.Result

	mutex  sync.Mutex
	writes []string
}

func (s *story) shim(args ...string) *run { return s.runOf(s.helm.Wrapped(args...)) }

func (s *story) runOf(command *harness.Cmd) *run {
	r := &run{s: s, reportFile: filepath.Join(s.t.TempDir(), "report.json")}
	r.cmd = command.Env(s.env...).Env("CHARTSHIM_REPORT="+r.reportFile, s.cluster.Intercept(s.t, r.relay))
	return r
}

// post is plain Helm, with chartshim as its post-renderer.
func (s *story) post(args ...string) *run {
	return s.runOf(s.helm.Command(args...).With(s.helm.PostRenderer()...))
}

func (s *story) plan(args ...string) *run {
	return s.runOf(s.helm.Program(harness.Chartshim(s.t), "plan").With(args...))
}

// upgrade takes the release web to a chart.
func (s *story) upgrade(chart string, flags ...string) *run {
	return s.shim(append([]string{"upgrade", "web", chart}, flags...)...)
}

func (r *run) env(variables ...string) *run {
	r.cmd.Env(variables...)
	return r
}

func (r *run) enabling(name rule) *run { return r.env("CHARTSHIM_ENABLE=" + string(name)) }

// accepting takes a rule, or a rule and ":KIND/NAME".
func (r *run) accepting(what rule) *run { return r.env("CHARTSHIM_ACCEPT=" + string(what)) }

func (r *run) from(directory string) *run {
	r.cmd.Dir(directory)
	return r
}

func (r *run) despite(f *fault) *run {
	r.fault = f
	return r
}

func (r *run) relay(w http.ResponseWriter, request *http.Request, next http.Handler) {
	if r.fault != nil && r.fault.answers(w, request) {
		return
	}
	// An access review is a POST, but stores nothing.
	if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") && !strings.HasSuffix(request.URL.Path, "reviews") {
		r.mutex.Lock()
		r.writes = append(r.writes, request.Method+" "+request.URL.Path)
		r.mutex.Unlock()
	}
	next.ServeHTTP(w, request)
}

func (r *run) start() *run {
	if r.done == nil {
		r.done = make(chan struct{})
		go func() {
			defer close(r.done)
			r.result = r.cmd.Run()
		}()
		r.s.t.Cleanup(func() { <-r.done })
	}
	return r
}

func (r *run) wait() harness.Result {
	<-r.start().done
	return r.result
}

// when does some work once a path exists, unless the run ends first.
func (r *run) when(path string, work func()) *run {
	r.s.t.Helper()
	for r.start(); r.s.request(http.MethodGet, path) != http.StatusOK; {
		select {
		case <-r.done:
			return r
		case <-time.After(pollInterval):
		}
	}
	work()
	return r
}

// asHook does the work of a hookJob when Helm starts it, and then lets it end.
func (r *run) asHook(work func()) *run {
	r.s.t.Helper()
	return r.when("/apis/batch/v1/namespaces/"+r.s.namespace+"/jobs/hook", func() {
		work()
		r.s.patch("job/hook", `{"spec":{"suspend":false}}`)
	})
}

func nothing() {}

// binding binds a PVC that Helm waits for.
func (r *run) binding(name string) *run {
	r.s.t.Helper()
	return r.when(r.s.pvcPath(name), func() { r.s.bind(name) })
}

func (r *run) fail(problem string) {
	r.s.t.Helper()
	r.s.t.Fatalf("%s\n%s\n%s", problem, r.cmd, r.result.Stderr)
}

func (r *run) wantExit(code int) {
	r.s.t.Helper()
	if got := r.wait().Code; got != code {
		r.fail(fmt.Sprintf("exit %d, want %d", got, code))
	}
	if r.fault != nil && r.fault.hits.Load() == 0 {
		r.fail("no request met the fault")
	}
}

func (r *run) goesThrough() *run {
	r.s.t.Helper()
	r.wantExit(0)
	return r
}

// refuses wants exit 1 with nothing written.
func (r *run) refuses() *run {
	r.s.t.Helper()
	r.wantExit(1)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.writes) > 0 {
		r.fail(fmt.Sprintf("it failed after writing: %q", r.writes))
	}
	return r
}

// stops is refuses, with a finding that says so: of one of these rules, if any are given.
func (r *run) stops(rules ...rule) *run {
	r.s.t.Helper()
	stops := r.refuses().stoppers()
	if !slices.ContainsFunc(stops, func(f finding) bool { return len(rules) == 0 || slices.Contains(rules, f.Rule) }) {
		r.fail(fmt.Sprintf("no stop of %q among %+v", rules, stops))
	}
	return r
}

// goesThroughOrStops is for where both are safe. The story must then check what is left.
func (r *run) goesThroughOrStops(rules ...rule) {
	r.s.t.Helper()
	if r.wait().Code != 0 {
		r.stops(rules...)
	}
}

// naming wants a stop to be about an object, or to mention it.
func (r *run) naming(name string) *run {
	r.s.t.Helper()
	if !slices.ContainsFunc(r.stoppers(), func(f finding) bool { return f.Name == name || strings.Contains(f.Message, name) }) {
		r.fail("no stop names " + name)
	}
	return r
}

func (r *run) saying(text string) {
	r.s.t.Helper()
	if !strings.Contains(r.wait().Stderr, text) {
		r.fail("it does not say " + text)
	}
}

// fix returns the first text of a pattern that the run has printed, to be run as it is.
func (r *run) fix(pattern string) string {
	r.s.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.wait().Stderr)
	if match == nil {
		r.fail("it names no fix like " + pattern)
	}
	return match[len(match)-1]
}

// paste runs a command of a message in a shell that names no namespace.
func (s *story) paste(command string) {
	s.t.Helper()
	path := filepath.Dir(harness.Chartshim(s.t)) + ":" + filepath.Dir(harness.Tool(s.t, "kubectl", "kubectl"))
	s.helm.Program("/bin/sh", "-c", command).Env("PATH="+path, "HELM_NAMESPACE=").OK()
}

func (r *run) finds(name rule, outcomes ...outcome) {
	r.s.t.Helper()
	if !slices.ContainsFunc(r.report().Findings, func(f finding) bool { return f.Rule == name && slices.Contains(outcomes, f.Outcome) }) {
		r.fail(fmt.Sprintf("no finding of %s is %q", name, outcomes))
	}
}

func (r *run) stoppers() []finding {
	r.s.t.Helper()
	return slices.DeleteFunc(r.report().Findings, func(f finding) bool { return !f.Stops })
}

func (r *run) report() report {
	r.s.t.Helper()
	r.wait()
	text, err := os.ReadFile(r.reportFile)
	if err != nil {
		r.fail(err.Error())
	}
	var parsed report
	harness.Check(r.s.t, json.Unmarshal(text, &parsed))
	return parsed
}

// fault is trouble on the way to the server, for the requests that it picks.
type fault struct {
	picks func(*http.Request) bool
	// once spares every request but the first.
	once bool
	// until, if set, holds a request back until its channel is ready.
	until func() <-chan time.Time
	// status, if set, is the answer in place of the server's.
	status int

	hits atomic.Int32
}

func byChartshim(request *http.Request) bool {
	return strings.Contains(request.UserAgent(), "chartshim")
}

// readsOf picks chartshim's own reads of a resource, and none of Helm's.
func readsOf(resource string) func(*http.Request) bool {
	return func(request *http.Request) bool {
		return byChartshim(request) && request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/"+resource)
	}
}

func oneFailedRead(resource string) *fault {
	return &fault{picks: readsOf(resource), once: true, status: http.StatusInternalServerError}
}

// answers reports whether the request is done with.
func (f *fault) answers(w http.ResponseWriter, request *http.Request) bool {
	if !f.picks(request) || f.hits.Add(1) > 1 && f.once {
		return false
	}
	if f.until != nil {
		select {
		case <-f.until():
		case <-request.Context().Done():
			return true
		}
	}
	if f.status == 0 {
		return false
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.status)
	text := http.StatusText(f.status)
	fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%q}`,
		f.status, strings.ReplaceAll(text, " ", ""), text)
	return true
}
