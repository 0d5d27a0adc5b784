// Package histories runs seeded release histories through chartshim, and judges each step from the cluster alone.
package histories

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

var (
	count     = flag.Uint64("histories", 6, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the first history's seed; each further one takes the next")
	withPost  = flag.Bool("post", false, "run some steps with chartshim as plain Helm's post-renderer")
	showAll   = flag.Bool("show", false, "print the steps of histories that pass too")
	withPlan  = flag.Bool("plan", false, "check `chartshim plan` against each step of the wrapper")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestHistories(t *testing.T) {
	harness.Chartshim(t)
	cluster := harness.StartWithControllers(t, "1.34")
	admin := api{t, cluster.URL, cluster.Client(t)}
	cluster.BindClaims(t)
	admin.refuseFailingHook()
	helm3, helm4 := harness.NewHelm(t, 3, nil), harness.NewHelm(t, 4, nil)
	totals := &tally{seeds: map[string][]uint64{}}
	t.Cleanup(func() { t.Log(totals) })

	for seed := *firstSeed; seed < *firstSeed+*count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := draw(seed, *withPost)
			r := &run{api: api{t, admin.url, admin.client}, history: h, cluster: cluster, folder: t.TempDir(),
				helms: map[int]*harness.Helm{3: helm3.In(t, cluster, string(h.scope)), 4: helm4.In(t, cluster, string(h.scope))},
				note:  func(what string) { totals.add(what, seed) }}
			r.prepare()
			if violations, stderr := r.play(); len(violations) > 0 {
				t.Errorf("make histories N=1 SEED=%d FLAGS='-post=%t -plan=%t'\n%s\n\n%s\n\nstderr:\n%s",
					seed, *withPost, *withPlan, strings.Join(r.log, "\n"), strings.Join(violations, "\n"), stderr)
			}
		})
	}
}

// tally shows how the steps ended, since histories in which nothing goes through would pass too.
type tally struct {
	sync.Mutex
	seeds map[string][]uint64
}

func (t *tally) add(what string, seed uint64) {
	t.Lock()
	defer t.Unlock()
	t.seeds[what] = append(t.seeds[what], seed)
}

func (t *tally) String() (text string) {
	for _, what := range slices.Sorted(maps.Keys(t.seeds)) {
		text += fmt.Sprintf("\n%4d %s%s", len(t.seeds[what]), what, when(strings.HasPrefix(what, "FAIL"), fmt.Sprint(", seeds ", t.seeds[what])))
	}
	return text
}

// run is one history at work.
type run struct {
	api
	history
	cluster *harness.Cluster
	helms   map[int]*harness.Helm
	folder  string
	// kinds are the ones to read, apart from those that read knows.
	kinds, log []string
	note       func(what string)
}

func (r *run) prepare() {
	r.send(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":%q}}`, r.scope))
	// The namespace stays: idle objects cost less than their deletion.
	r.t.Cleanup(func() {
		r.send(http.MethodDelete, r.path(r.crd()), "")
		r.send(http.MethodDelete, r.path(r.app()), "")
	})
	r.kinds = []string{"Secret"}
	for _, k := range keysOf(r.charts...) {
		if slices.Contains([]string{"Service", "Deployment", kindSTS, kindPDB}, k.Kind) && !slices.Contains(r.kinds, k.Kind) {
			r.kinds = append(r.kinds, k.Kind)
		}
	}
	for i, c := range r.charts {
		r.write(fmt.Sprint("v", i), i, c)
	}
}

func (r *run) write(name string, version int, c chart) {
	files := map[string]string{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: web\nversion: 1.0.%d\n", version)}
	for _, m := range c {
		path, text := m.file()
		files[path] = text
	}
	for path, text := range files {
		path = filepath.Join(r.folder, name, path)
		harness.Check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		harness.Check(r.t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// play ends at the first step with violations, since later ones would follow from it.
func (r *run) play() (violations []string, stderr string) {
	now, shown := state{}, chart{}
	for i, s := range r.steps {
		for _, meddle := range s.meddles {
			if did := meddle(r, now); did != "" {
				r.log, now = append(r.log, "$ "+did), r.settled(true)
			}
		}
		r.log = append(r.log, "$ "+s.String())
		if s.rendersChart() {
			r.log, shown = append(r.log, r.charts[s.chart].since(shown)...), r.charts[s.chart]
		}
		o := &outcome{history: r.history, step: s, before: now}
		if *withPlan && s.runner == wrapper {
			result := r.helms[s.major].Program(harness.Chartshim(r.t), "plan", "--output", "json").With(s.args()...).Env(s.env()...).Dir(r.folder).Run()
			o.plan = &plan{Result: result, report: decode[report]([]byte(result.Stdout)), after: r.settled(true)}
		}
		o.Result, o.report = r.execute(s)
		now = r.settled(i < len(r.steps)-1)
		o.after = now
		r.log = append(r.log, "  => "+o.ending()+when(o.Code > 0, ": "+lastLine(o.Stderr)))
		r.note(string(s.runner) + ": " + o.ending())
		if s.runner == plain {
			continue
		}
		for _, v := range o.judge() {
			if len(violations) == 0 {
				r.note("FAIL " + v.check)
			}
			violations = append(violations, "VIOLATION "+v.check+": "+v.detail)
		}
		if len(violations) > 0 {
			return violations, o.Stderr
		}
	}
	if *showAll {
		r.t.Log(strings.Join(r.log, "\n"))
	}
	return nil, ""
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return fmt.Sprintf("%.300s", text[strings.LastIndex(text, "\n")+1:])
}

func (r *run) execute(s step) (result harness.Result, said report) {
	helm, file := r.helms[s.major], filepath.Join(r.t.TempDir(), "report.json")
	// Such short runs need no garbage collection, which is much of their time.
	env, args := append(s.env(), "CHARTSHIM_REPORT="+file, "GOGC=off"), s.args()
	if s.rendersChart() {
		args[2] = filepath.Join(r.folder, args[2])
	}
	if s.fault.resource != "" {
		env = append(env, r.failing(s.fault))
	}
	switch {
	case s.fault.kind == killed:
		result, _ = helm.Killed(r.t, s.fault.point, env, args...)
	case s.runner == wrapper:
		result = helm.Wrapped(args...).Env(env...).Run()
	case s.runner == posted:
		result = helm.Command(args...).With(helm.PostRenderer()...).Env(env...).Run()
	default:
		result = helm.Command(args...).Env(env...).Run()
	}
	text, _ := os.ReadFile(file) // a killed run leaves none
	return result, decode[report](text)
}

// failing returns the KUBECONFIG of a proxy that has the fault.
func (r *run) failing(f fault) string {
	var spent atomic.Bool
	return r.cluster.Intercept(r.t, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		matches := request.Method == http.MethodGet && request.UserAgent() == "chartshim"
		if f.kind == writeFails {
			matches = request.Method != http.MethodGet && !request.URL.Query().Has("dryRun")
		}
		segments := strings.Split(request.URL.Path, "/")
		if matches && slices.Contains(segments[len(segments)-2:], f.resource) && (f.kind == readsFail || !spent.Swap(true)) {
			http.Error(w, "this request fails", http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, request)
	})
}
