package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`größe 名前 "a\b" 5% a::b`:  `größe 名前 "a\b" 5% a::b`,
		"a\nb\rc\td":              `a\nb\rc\td`,
		"\x1b[2J\u009b\x7f":       `\x1b[2J\u009b\x7f`,
		"a\u202eb\u2066\u2028":    `a\u202eb\u2066\u2028`,
		"\xff":                    `\xff`,
		" ::notice::x":            ` \x3a:notice::x`,
		"a ##[group] ##vso[task]": `a \x23#[group] \x23#vso[task]`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestNoFormatLetsTextAct(t *testing.T) {
	const text = "::notice::a\n::notice::b\r\x1b[31m\u009b\u202e##[group]"
	finding := engine.Finding{Rule: "api-version", Outcome: engine.Fixed, Message: text, Ref: engine.Ref{Kind: text, Name: text, Namespace: text}, Source: text}
	r := &Report{Findings: []Finding{{Finding: finding, File: text}}, Warnings: []string{text}, Errors: []Error{{text, 1, text}}}
	r.Changes = []Change{{Action: "update", Ref: finding.Ref, Fields: []Field{{Path: text, After: text, Shown: []string{text, text}}}}}
	for format, output := range map[string]string{
		"line": streamed(Finding{Finding: finding}), "error": r.Errors[0].Text(), "text": string(r.Text(false)), "diff": string(ShowDiff([]byte(text), false)),
		"json": string(r.JSON()), "sarif": string(r.SARIF("v1")), "github": string(r.GitHub()),
		"plan": string(r.PlanText("", text, false)), "comment": string(r.PlanMarkdown("", text)),
	} {
		if strings.ContainsAny(output, "\r\x1b\u009b\u202e") || strings.Contains(output, "##[") {
			t.Errorf("%s: %q", format, output)
		}
		for line := range strings.Lines(output) {
			if strings.HasPrefix(strings.TrimSpace(line), "::notice") {
				t.Errorf("%s has a forged line: %q", format, line)
			}
		}
	}
	var stored struct{ Warnings []jsonWarning }
	if err := json.Unmarshal(r.JSON(), &stored); err != nil || stored.Warnings[0].Message != text {
		t.Errorf("JSON changed a value: %q, %v", stored.Warnings, err)
	}
}

func sample() *Report {
	return &Report{
		KubeVersion: "v1.34.0",
		Findings: []Finding{{File: "a b,c:d.yaml", Finding: engine.Finding{
			Rule: "api-version", Outcome: engine.Unfixed, Message: "100% gone",
			Ref: engine.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "prod", Name: "web"}, Source: "app/templates/pod.yaml", Line: 7,
		}}},
		Warnings: []string{"mind"},
		Errors:   []Error{{File: "chart", Message: "broken"}},
	}
}

func compact(encoded []byte) string { return strings.Join(strings.Fields(string(encoded)), "") }

func TestJSONKeepsItsShape(t *testing.T) {
	const want = `{"apiVersion":"chartshim/v1","kind":"Report","kubeVersion":"v1.34.0","summary":{"fixed":0,"lossy":0,"unfixed":1},` +
		`"findings":[{"rule":"api-version","outcome":"unfixed","message":"100%gone","apiVersion":"v1","kind":"Pod","namespace":"prod","name":"web",` +
		`"source":"app/templates/pod.yaml","line":7,"file":"ab,c:d.yaml"}],"advice":[],"patches":[],"warnings":[{"message":"mind"}],"errors":[{"file":"chart","message":"broken"}]}`
	if got := compact(sample().JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := compact(new(Report).JSON()); !strings.HasSuffix(got, `"findings":[],"advice":[],"patches":[],"warnings":[],"errors":[]}`) {
		t.Errorf("an empty report is %s", got)
	}
}

func TestGitHub(t *testing.T) {
	const want = `::error file=a b%2Cc%3Ad.yaml,line=7,title=chartshim api-version::Pod/web: unfixed: 100%25 gone
::warning title=chartshim::mind
::error file=chart,title=chartshim::broken
`
	if got := string(sample().GitHub()); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestSARIF(t *testing.T) {
	got := compact(sample().SARIF("v1.2.3"))
	for _, want := range []string{
		`"ruleId":"api-version","level":"error"`, `"id":"api-version"`, `"executionSuccessful":false`,
		`{"artifactLocation":{"uri":"./a%20b,c:d.yaml"},"region":{"startLine":7}}`, `{"artifactLocation":{"uri":"chart"}}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing", want)
		}
	}
	if got := compact(new(Report).SARIF("v1")); !strings.Contains(got, `"results":[]`) {
		t.Error("a clean run needs an empty list of results, which is what closes old alerts")
	}
}
