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

func streamed(findings ...Finding) string { return string(Stream("stdin", false, false, findings)) }

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOneCauseIsOneEntryAndStopsComeLast(t *testing.T) {
	stop, symptom, cause := found("app/c.yaml", "stuck", engine.Unfixed, "it cannot go"), found("", "symptom", engine.Unfixed, "refused"), found("", "cause", engine.Unfixed, "too old")
	stop.Stops, symptom.Stops, symptom.Cause, cause.Cause = true, true, cause.Message, cause.Message
	wantText(t, streamed(stop, symptom,
		found("app/a.yaml", "one", engine.Fixed, "moved"), found("", "two", engine.Lossy, "dropped"),
		found("app/b.yaml", "three", engine.Fixed, "moved"), found("app/b.yaml", "three", engine.Fixed, "moved"), cause,
	), `
app/a.yaml: Pod/one: rule: fixed: moved
  also Pod/three
stdin:7: Pod/two: rule: lossy:
    dropped
app/c.yaml: Pod/stuck: rule: unfixed (stops the run):
    it cannot go
stdin:7: Pod/cause: rule: unfixed (stops the run):
    too old
  also Pod/symptom
`)
}

func TestAReportIsGroupedByReleaseAndTemplate(t *testing.T) {
	outside := found("", "bare", engine.Unfixed, "stuck")
	outside.Namespace = "shop"
	wantText(t, string(reportOf(
		found("app/a.yaml", "plain", engine.Fixed, "moved").of("", "plain.yaml"),
		found("app/a.yaml", "one", engine.Advised, "old").of("web", "app/a.yaml"),
		found("app/a.yaml", "two", engine.Fixed, "moved").of("web", "app/a.yaml"),
		found("far/c.yaml", "remote", engine.Fixed, "moved").of("far", "flux.yaml"),
		found("app/b.yaml", "three", engine.Fixed, "moved").of("web", "app/b.yaml"),
		found("db/d.yaml", "stored", engine.Fixed, "moved").of("shop/db", ""),
		outside,
	).Text(false)), `
Release web
app/a.yaml:7: Pod/two: rule: would fix: moved
  also app/b.yaml:7: Pod/three
app/a.yaml:7: Pod/one: rule: advice:
    old

Release far
flux.yaml:7: far/c.yaml: Pod/remote: rule: would fix: moved

Release shop/db
db/d.yaml: Pod/stored: rule: would fix: moved

Not in a release
plain.yaml:7: Pod/plain: rule: would fix: moved
namespace shop: Pod/bare: rule: unfixed:
    stuck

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
		wantText(t, strings.Join(strings.Fields(string(reportOf(finding).Text(false))), " "), "a.yaml:7: Pod/web: rule: "+want+": why")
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
    `+strings.Repeat("x", clauseWidth)+`;
    \x3a:error::a;
    [1] safe\nRelease web;
    \x23#[group]
  also   [1] safe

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
		streamed(findings...)
	}
}
