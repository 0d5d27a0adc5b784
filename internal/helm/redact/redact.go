// Package redact takes values out of the messages of Helm 3 and Helm 4, since
// any of them could be a Secret's or an env var's.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

const (
	hidden = "(hidden)"
	// quoted matches what %q prints.
	quoted = `"(?:[^"\\]|\\.)*"`
	// debugHint is what `helm template` adds to an error.
	debugHint = "\n\nUse --debug flag to render out invalid YAML"
)

// Message returns an error's text, or all that Helm wrote to stderr, without
// what Helm's engine, functions and parsers quoted from a value. It needs the
// whole text, since a value can span lines.
//
// values may be nil. They serve for a chart's own `fail` message, which can
// hold anything: those under keys that suggest a secret are hidden there too.
func Message(text string, values map[string]any) string {
	body := strings.TrimSuffix(strings.TrimRight(text, "\n"), debugHint)
	ending := text[len(body):]
	body = withoutTemplateData(body)
	for _, q := range quotations() {
		body = q.pattern.ReplaceAllString(body, "${1}"+hidden+q.after)
	}
	return withoutValues(body, values) + ending
}

// quotation is a place where a parser quotes its input. The pattern's first
// group stays, and after follows the hidden part.
type quotation struct {
	pattern *regexp.Regexp
	after   string
}

var quotations = sync.OnceValue(func() []quotation {
	const rest = `(?s:.*)`
	return []quotation{
		// Where a table and a scalar collide. The value ends before Helm's next message.
		{regexp.MustCompile(`((?:overwrite table with non table for .*?|Ignoring non-table value) )[(<](?s:.*?)` +
			`[)>]("?(?:$|\n(?:\w+\.go:\d+: |level=|Error: |WARNING: |[Ww]arning: |\d{4}/|[IWE]\d{4} )))`), "${2}"},
		// YAML, in a values file or in what a template made.
		{regexp.MustCompile(`(yaml: (?:unknown anchor|anchor|invalid map key:|cannot decode) |unsupported map key |cannot unmarshal !!\w* ?|` +
			`json: unsupported value: |document separator: |line \d+: (?:mapping )?key )` + rest), ""},
		{regexp.MustCompile(`(line \d+: cannot unmarshal )![^!]` + rest), ""},
		{regexp.MustCompile(`(failed parsing --set[a-z-]* data:? )` + rest), ""},
		// values.schema.json
		{regexp.MustCompile(`(- at '.*?': )'.*'( does not match pattern )`), "${2}"},
		{regexp.MustCompile(`(- at '.*?': )'.*'( is not valid [\w-]+).*`), "${2}"},
		{regexp.MustCompile(`(- at '.*?': (?:minimum|maximum|exclusiveM\w+|multipleOf): got ).*(, want )`), "${2}"},
	}
})
