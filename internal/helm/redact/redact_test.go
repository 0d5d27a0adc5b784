package redact

import (
	"regexp"
	"testing"
)

// The messages have the forms that Helm 3.9, 3.19 and 4.2 print. What stands
// in «» must give way to "(hidden)", and all else must stay.
func TestMessageByItsTextAlone(t *testing.T) {
	const (
		step = `Error: template: c/templates/a.yaml:1:3: executing "c/templates/a.yaml" at `
		tpl  = step + `<tpl .Values.v .>: error calling tpl: `
		run  = tpl + `error during tpl function execution for «"x{{.a.Kq7}} \": y"»: `
	)
	marked := regexp.MustCompile(`(?s)«(.*?)»`)
	for name, message := range map[string]string{
		"tpl parse":         tpl + `cannot parse template «"x{{Kq7}}"»: template: gotpl:1: function «"Kq7"» not defined` + debugHint + "\n",
		"tpl parse, in 3.9": run + `parse error at (c/templates/a.yaml:1): function «"Kq7"» not defined`,
		"tpl run":           run + `template: gotpl:1:5: executing «"gotpl"» at <«.a.Kq7»>: nil pointer evaluating «interface {}.Kq7»`,
		"tpl run, in 3.9":   run + `template: c/templates/a.yaml:1:5: executing «"c/templates/a.yaml"» at <«.a.Kq7»>: nil pointer evaluating «interface {}.Kq7»`,
		"tpl, then a helper": run + `template: gotpl:1:5: executing «"gotpl"» at <«include "n" "Kq7"»>: error calling include: ` +
			`template: c/templates/_h.tpl:1:9: executing "n" at <.no.such>: nil pointer evaluating interface {}.such`,
		"a known cause":    step + `<mustToDate "2006" .Values.v>: error calling mustToDate: parsing time «"2020Kq7": extra text: "Kq7"»`,
		"an unknown cause": step + `<future .Values.v>: error calling future: «Kq7 is odd»` + "\n",
		"Helm 4's lines": "Error: c/templates/a.yaml:1:3\n  executing \"c/templates/a.yaml\" at <include \"h\" .>:\n    error calling include:\n" +
			"c/templates/_h.tpl:1:32\n  executing \"h\" at <.Values.v>:\n    range can't iterate over «a: b\nKq7»" + debugHint,
		"rendered YAML": "Error: YAML parse error on c/templates/a.yaml: error converting YAML to JSON: yaml: unknown anchor «'Kq7' referenced»",
		"a separator":   "Error: failed to parse v.yaml: error reading yaml document: invalid Yaml document separator: «Kq7»",
		"--set":         `Error: failed parsing --set data: «key "Kq7" has no value»`,
		"--set-json":    `Error: failed parsing --set-json data «a=Kq7»`,
		"Helm 3's warnings": "coalesce.go:301: warning: destination for c.d is a table. Ignoring non-table value «(Kq7)\nKq7)»\n" +
			"coalesce.go:298: warning: cannot overwrite table with non table for c.b «(map[c:Kq7])»\nError: another matter (a)\n",
		"Helm 4's warning": `level=INFO msg="warning: cannot overwrite table with non table for c.b «(map[c:Kq7])»"` + "\n",
		"a schema": "c:\n- at '/n': minimum: got «77», want 5,000\n- at '/v': «'Kq7'» does not match pattern '^x'\n" +
			"- at '/e': value must be 'a'\n",
		"no value":      `Error: UPGRADE FAILED: cannot patch "web" with kind Deployment: treated as "x"` + "\n",
		"a chart's own": "Error: execution error at (c/templates/a.yaml:1:3): set db.password\n",
	} {
		want := marked.ReplaceAllString(message, hidden)
		if got := Message(marked.ReplaceAllString(message, "$1"), nil); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestMessageHidesGivenValuesInAChartsOwnWords(t *testing.T) {
	values := map[string]any{"db": map[string]any{"password": "hunter2", "host": "north"}}
	got := Message("execution error at (a.yaml:1:3): hunter2 (aHVudGVyMg==) is weak for north", values)
	if want := "execution error at (a.yaml:1:3): (hidden) ((hidden)) is weak for north"; got != want {
		t.Errorf("got %s", got)
	}
}
