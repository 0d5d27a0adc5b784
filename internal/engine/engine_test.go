package engine

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  a: x\n"
}

func runRules(t *testing.T, rules []Rule, policy Policy, files ...File) []Result {
	t.Helper()
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	results, err := Engine{Rules: rules, Target: target}.Run(policy, files...)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func wantResult(t *testing.T, got Result, stream, findings string) {
	t.Helper()
	var told []string
	for _, f := range got.Findings {
		told = append(told, fmt.Sprintf("%d %s %s %s", f.Line, f.Rule, f.Outcome, f.Message))
	}
	if string(got.Stream) != stream || strings.Join(told, "; ") != findings {
		t.Errorf("got\n%s%q\nwant\n%s%q", got.Stream, told, stream, findings)
	}
}

// setting makes a rule that adds a key of its own name to data, and reports an outcome, if any.
func setting(name string, outcome Outcome, across bool) Rule {
	set := func(p *Pass, o *Object) {
		o.Root().Get("data").Set(name, tree.String("x"))
		if outcome != "" {
			p.Report(outcome, o, nil, "set")
		}
	}
	if !across {
		return Rule{Name: name, Each: set}
	}
	return Rule{Name: name, Across: func(p *Pass, _ []*Object) {
		for _, o := range p.Objects() {
			set(p, o)
		}
	}}
}

func TestAnEditIsKeptOnlyWithItsOwnRulesRepair(t *testing.T) {
	for _, across := range []bool{false, true} {
		rules := []Rule{
			setting("silent", "", false), setting("first", Fixed, false), setting("left", Unfixed, across),
			setting("second", Lossy, across), setting("late", "", across),
		}
		wantResult(t, runRules(t, rules, Policy{}, File{Text: []byte(configMap("a"))})[0],
			configMap("a")+"  first: x\n  second: x\n", "1 first fixed set; 1 left unfixed set; 1 second lossy set")
	}
}

func TestARuleCannotChangeAnObjectThatSkipsIt(t *testing.T) {
	skipping := strings.Replace(configMap("a"), "data:\n  a", "  annotations: {chartshim/skip: b}\ndata:\n  a", 1)
	wantResult(t, runRules(t, []Rule{setting("c", Fixed, false), setting("b", Fixed, true)}, Policy{}, File{Text: []byte(skipping)})[0],
		skipping+"  c: x\n", "1 c fixed set")
}

func TestAnExceptionHoldsForOneObjectAndRule(t *testing.T) {
	policy := Policy{Except: func(ref Ref) Exception {
		if ref.Name != "frozen" {
			return Exception{}
		}
		return Exception{Withheld: []string{"b"}, Instead: func(repair string) string { return "not " + repair }}
	}}
	results := runRules(t, []Rule{setting("b", Fixed, false), setting("c", Fixed, false)}, policy,
		File{Text: []byte(configMap("frozen"))}, File{Text: []byte(configMap("free")), LinesAbove: 10},
		File{Text: []byte(configMap("sealed")), ReadOnly: func(repair string) string { return "by hand: " + repair }})
	wantResult(t, results[0], configMap("frozen")+"  c: x\n", "1 b unfixed not set; 1 c fixed set")
	wantResult(t, results[1], configMap("free")+"  b: x\n  c: x\n", "11 b fixed set; 11 c fixed set")
	wantResult(t, results[2], configMap("sealed"), "1 b unfixed by hand: set; 1 c unfixed by hand: set")
}

func TestOnlyThePolicyLetsTheResultBeEmpty(t *testing.T) {
	drop := []Rule{{Name: "drop", Each: func(p *Pass, o *Object) {
		if o.Name == "gone" {
			p.Drop(Lossy, o, nil, "dropped", "kept")
		}
	}}}
	gone := File{Text: []byte(configMap("gone"))}
	wantResult(t, runRules(t, drop, Policy{}, gone)[0], configMap("gone"), "1 drop unfixed kept")
	wantResult(t, runRules(t, drop, Policy{MayEmpty: true}, gone)[0], "", "1 drop lossy dropped")
	wantResult(t, runRules(t, drop, Policy{}, gone, File{Text: []byte(configMap("other"))})[0], "", "1 drop lossy dropped")
}

func TestASurveySeesEveryFileOnceAndUnrepaired(t *testing.T) {
	var runs atomic.Int32
	keys := &Survey[int]{Learn: func(in Input) (count int) {
		runs.Add(1)
		for root := range in.Objects("ConfigMap") {
			count += root.Get("data").Len()
		}
		return count
	}}
	count := Rule{Name: "count", Each: func(p *Pass, o *Object) { p.Unfixed(o, nil, "%d keys", keys.Of(p)) }}
	results := runRules(t, []Rule{setting("b", Fixed, false), count}, Policy{}, File{Text: []byte(configMap("a"))}, File{Text: []byte(configMap("b"))})
	wantResult(t, results[1], configMap("b")+"  b: x\n", "1 b fixed set; 1 count unfixed 2 keys")
	if runs.Load() != 1 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

func TestAnErrorHasTheLineOfTheStreamThatAFileWasCutFrom(t *testing.T) {
	target, _ := capabilities.ForVersion("1.34")
	_, err := Engine{Target: target}.Repair(Policy{}, File{Name: "chart", Text: []byte(configMap("a") + "---\nkind: A\n"), LinesAbove: 100})
	if err == nil || !strings.HasPrefix(err.Error(), "chart:108: ") {
		t.Errorf("got %v", err)
	}
}
