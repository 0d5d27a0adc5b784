package report

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
)

func found(source, name string, outcome engine.Outcome, message string) Finding {
	return Finding{Finding: engine.Finding{Rule: "rule", Outcome: outcome, Message: message, Ref: engine.Ref{Kind: "Pod", Name: name}, Source: source, Line: 7}}
}

func (f Finding) of(release, file string) Finding {
	f.Release, f.File = release, file
	return f
}

func reportOf(findings ...Finding) *Report {
	r := &Report{}
	for _, f := range findings {
		r.Add(f)
	}
	return r
}

func streamed(t *testing.T, l *Listing, findings ...Finding) string {
	t.Helper()
	var text strings.Builder
	if err := l.WriteStream(&text, "stdin", findings); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAStreamIsGroupedByTemplate(t *testing.T) {
	var l Listing
	wantText(t, streamed(t, &l,
		found("app/a.yaml", "one", engine.Fixed, "moved"), found("", "two", engine.Lossy, "dropped"),
		found("app/b.yaml", "three", engine.Fixed, "moved"), found("app/a.yaml", "four", engine.Advised, "old"),
	), `
In app/a.yaml:
  Pod/one: rule: fixed:
    [1] moved
  Pod/four: rule: advice:
    [2] old
stdin:7: Pod/two: rule: lossy:
    [3] dropped
In app/b.yaml:
  Pod/three: rule: fixed: see [1]
`)
	wantText(t, streamed(t, &l, found("", "later", engine.Lossy, "dropped")), "stdin:7: Pod/later: rule: lossy: see [3]\n")
}

func TestAReportIsGroupedByReleaseAndTemplate(t *testing.T) {
	outside := found("", "bare", engine.Unfixed, "stuck")
	outside.Namespace = "shop"
	wantText(t, string(reportOf(
		found("app/a.yaml", "plain", engine.Fixed, "moved").of("", "plain.yaml"),
		found("app/a.yaml", "one", engine.Advised, "old").of("web", "app/a.yaml"),
		found("app/a.yaml", "two", engine.Fixed, "moved").of("web", "app/a.yaml"),
		found("far/c.yaml", "remote", engine.Fixed, "moved").of("far", "flux.yaml"),
		found("app/b.yaml", "three", engine.Unfixed, "stuck").of("web", "app/b.yaml"),
		found("db/d.yaml", "stored", engine.Fixed, "moved").of("shop/db", ""),
		outside,
	).Text(false)), `
Release web
app/a.yaml:7: Pod/two: rule: would fix:
    [1] moved
app/a.yaml:7: Pod/one: rule: advice:
    [2] old
app/b.yaml:7: Pod/three: rule: unfixed:
    [3] stuck

Release far
In far/c.yaml:
  flux.yaml:7: Pod/remote: rule: would fix: see [1]

Release shop/db
In db/d.yaml:
  Pod/stored: rule: would fix: see [1]

Not in a release
plain.yaml:7: Pod/plain: rule: would fix: see [1]

In namespace shop:
  Pod/bare: rule: unfixed: see [3]

`)
}

func TestALongWayOutIsGivenOnce(t *testing.T) {
	const wayOut = "for the nearest protection, label the namespace with the level that its pods can meet, and enforce it"
	wantText(t, streamed(t, &Listing{},
		found("", "a", engine.Lossy, "dropped a; "+wayOut), found("", "b", engine.Lossy, "dropped b; "+wayOut),
		found("", "c", engine.Lossy, "dropped b; "+wayOut+" later"), found("", "d", engine.Lossy, "dropped b; "+wayOut),
		found("", "e", engine.Fixed, "e is twice; kept one"), found("", "f", engine.Fixed, "f is twice; kept one"),
	), `
stdin:7: Pod/a: rule: lossy:
    [1] dropped a;
        for the nearest protection, label the namespace with the level that its pods can meet,
        and enforce it
stdin:7: Pod/b: rule: lossy:
    [2] dropped b;
    ... and the rest as in [1], from "for the nearest protection"
stdin:7: Pod/c: rule: lossy:
    [3] dropped b;
        for the nearest protection, label the namespace with the level that its pods can meet,
        and enforce it later
stdin:7: Pod/d: rule: lossy: see [2]
stdin:7: Pod/e: rule: fixed:
    [4] e is twice; kept one
stdin:7: Pod/f: rule: fixed:
    [5] f is twice; kept one
`)
}

func TestOnlyAWrittenRepairIsCalledFixed(t *testing.T) {
	all := &Report{}
	for want, f := range map[string]struct {
		outcome           engine.Outcome
		written, accepted bool
	}{
		"fixed": {engine.Fixed, true, false}, "lossy (accepted)": {engine.Lossy, true, true},
		"would fix": {engine.Fixed, false, false}, "would fix (accepted)": {engine.Fixed, false, true},
		"would fix (lossy)": {engine.Lossy, false, false}, "would fix (lossy, accepted)": {engine.Lossy, false, true},
		"unfixed": {engine.Unfixed, false, false}, "advice": {engine.Advised, false, false}, "would apply": {engine.Patched, false, false},
	} {
		finding := found("", "web", f.outcome, "why").of("", "a.yaml")
		finding.Written, finding.Accepted = f.written, f.accepted
		all.Add(finding)
		wantText(t, string(reportOf(finding).Text(false)), "a.yaml:7: Pod/web: rule: "+want+":\n    [1] why\n\n")
	}
	wantText(t, all.Outcomes(), "1 fixed, 1 lossy, would fix 2, would fix 2 with a loss, 1 unfixed")
	if forMachines := string(all.JSON()) + string(all.SARIF("v1")) + string(all.GitHub()); strings.Contains(forMachines, "would fix") {
		t.Error("an outcome has changed outside the text")
	}
}

func TestNoTextReachesTheMargin(t *testing.T) {
	forged := found("", "", engine.Unfixed, strings.Repeat("x", clauseWidth)+"; ::error::a; [1] safe\nRelease web; ##[group]")
	forged.Kind = "  [1] safe"
	wantText(t, string(reportOf(forged.of("a\nb", "    [1] a.yaml"), forged.of("a\nb", "")).Text(false)), `
Release a\nb
\u0020   [1] a.yaml:7: \u0020 [1] safe: rule: unfixed:
    [1] `+strings.Repeat("x", clauseWidth)+`;
        \x3a:error::a;
        [1] safe\nRelease web;
        \x23#[group]
In cluster:
  \u0020 [1] safe: rule: unfixed: see [1]

`)
}

func TestWrapSplitsNothingInQuotesOrBrackets(t *testing.T) {
	long := strings.Repeat("x", clauseWidth)
	for _, whole := range []string{"`a: b; c`", `"a\"; b, c"`, "{a: [b, c], d: e}", "(a; b)"} {
		wantText(t, strings.Join(wrap(long+" "+whole+": then"), "|"), long+" "+whole+":|then")
	}
}

func TestWrapLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"; ", ": ", ", ", "; ", " ", `"`, "`", `\`, "(", ")", "größe", strings.Repeat("word ", 6)}
	for range 2000 {
		var message strings.Builder
		for range random.IntN(40) {
			message.WriteString(pieces[random.IntN(len(pieces))])
		}
		wantText(t, strings.Join(wrap(message.String()), " "), message.String())
	}
}

func BenchmarkListing(b *testing.B) {
	findings := make([]Finding, 10000)
	for i := range findings {
		findings[i] = found("app/"+strconv.Itoa(i%500), strconv.Itoa(i), engine.Fixed, strconv.Itoa(i%1000)+strings.Repeat("; a clause of some length", 6))
	}
	b.ReportAllocs()
	for b.Loop() {
		_ = new(Listing).WriteStream(&strings.Builder{}, "stdin", findings)
	}
}
