package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func valueOf(o *Object) *tree.Node { return o.Root().Get("data", "a") }

var (
	// echo advises of the value that it sees.
	echo = Rule{Name: "echo", Advise: func(p *Pass, o *Object) { p.Advise(o, valueOf(o), "%s", valueOf(o).Text()) }}
	// strict cannot repair an x, and turns a y into a z.
	strict = Rule{Name: "strict", Each: func(p *Pass, o *Object) {
		switch a := valueOf(o); a.Text() {
		case "x":
			p.Unfixed(o, a, "x")
		case "y":
			a.SetText("z")
			p.Fixed(o, a, "y")
		}
	}}
)

// amending makes a rule that edits the object named a.
func amending(edit func(Entry, *Object)) Rule {
	const name = "a"
	return Rule{Name: "own", Amend: func(p *Pass) {
		for _, o := range p.Objects() {
			if o.Name == name {
				edit(p.Entry("first"), o)
				return
			}
		}
		p.Entry("first").Unmatched(Ref{Name: name}, "no match")
	}}
}

func wantTold(t *testing.T, rules []Rule, policy Policy, stream, want string) *Result {
	t.Helper()
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	result, err := Engine{Rules: rules, Advisers: []Rule{echo}, Target: target}.Repair(policy, File{Text: []byte(stream)})
	if err != nil {
		t.Fatal(err)
	}
	var told []string
	for _, f := range result.Told() {
		told = append(told, fmt.Sprintf("%d %s %s %s", f.Line, f.Name, f.Outcome, f.Message))
	}
	if got := strings.Join(told, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	return result
}

func TestAdviceIsOnTheObjectAsItLeaves(t *testing.T) {
	across := Rule{Name: "across", Across: func(p *Pass, _ []*Object) {
		first, second := p.Objects()[0], p.Objects()[1]
		valueOf(first).SetText("new")
		p.Fixed(first, nil, "set")
		p.Drop(Fixed, second, nil, "dropped", "")
	}}
	exempt := strings.Replace(configMap("c"), "name: c", "name: c\n  annotations: {chartshim/skip: echo}", 1)
	wantTold(t, []Rule{across}, Policy{}, configMap("a")+"---\n"+configMap("b")+"---\n"+exempt, "1 a fixed set; 8 b fixed dropped; 6 a advice new")
}

func TestTheUsersChangeIsMadeOnceAndChecked(t *testing.T) {
	calls := 0
	own := amending(func(e Entry, o *Object) {
		calls++
		valueOf(o).SetText("y")
		e.Applied(o, "set")
	})
	result := wantTold(t, []Rule{strict, own}, Policy{}, configMap("a")+"---\n"+configMap("b"),
		"6 a fixed y; 13 b unfixed x; 1 a applied set; 6 a advice z; 13 b advice x")
	if calls != 1 || !strings.Contains(string(result.Stream), "a: z") {
		t.Errorf("%d calls gave\n%s", calls, result.Stream)
	}
}

func TestAFaultThatOutlivesTheUsersChangeIsToldOnce(t *testing.T) {
	last := Rule{Name: "last", Last: func(p *Pass) { p.Unfixed(p.Objects()[1], nil, "late") }}
	own := amending(func(e Entry, o *Object) { o.Root().Set("immutable", tree.Bool(true)); e.Applied(o, "set") })
	wantTold(t, []Rule{strict, last, own}, Policy{}, configMap("a")+"---\n"+configMap("b"),
		"6 a unfixed x; 13 b unfixed x; 8 b unfixed late; 1 a applied set; 6 a advice x; 13 b advice x")
}

func TestTheUserCannotEmptyAStream(t *testing.T) {
	own := amending(func(e Entry, o *Object) { e.Deleted(o, "deleted", "kept") })
	if result := wantTold(t, []Rule{own}, Policy{}, configMap("a"), "1 a unfixed kept; 6 a advice x"); string(result.Stream) != configMap("a") {
		t.Errorf("got\n%s", result.Stream)
	}
}

func TestAnEntryMayMatchInAnotherPart(t *testing.T) {
	own := []Rule{amending(func(e Entry, o *Object) { e.Applied(o, "set") })}
	if unmatched := wantTold(t, own, Policy{}, configMap("b"), "0 a unfixed no match; 6 b advice x"); len(unmatched.Matched()) > 0 {
		t.Errorf("%q matched", unmatched.Matched())
	}
	wantTold(t, own, Policy{Partial: true}, configMap("b"), "6 b advice x")
	hook := wantTold(t, own, Policy{Partial: true}, configMap("a"), "1 a applied set; 6 a advice x")
	wantTold(t, own, Policy{Matched: hook.Matched()}, configMap("b"), "6 b advice x")
}

func TestTheFaultsOfWhatTheUserDeletesGoWithIt(t *testing.T) {
	own := amending(func(e Entry, o *Object) { e.Deleted(o, "deleted", "kept") })
	wantTold(t, []Rule{strict, own}, Policy{}, configMap("a")+"---\n"+configMap("b"), "13 b unfixed x; 1 a applied deleted; 13 b advice x")
}
