package redact

import (
	"regexp"
	"strings"
	"sync"
)

// A template's error is a chain of steps, each with a place and an expression,
// and then a cause. Helm 4 may put each part on a line of its own:
//
//	template: app/templates/a.yaml:3:5: executing "…" at <include "b" .>: error calling include:
//	template: app/templates/_b.tpl:1:9: executing "b" at <mustToDate …>: error calling mustToDate: CAUSE
//
// Any function can word its cause from a value, so only known words are kept.
// What tpl was given is itself a value, and so are the expressions in it.
type grammar struct {
	step, place, call, tplInput, builtIn, noTemplate *regexp.Regexp
	// These match the start of a cause, as far as it can be shown.
	ofChartText, ofAnyText *regexp.Regexp
}

var templateErrors = sync.OnceValue(func() grammar {
	anyOf := func(patterns ...string) *regexp.Regexp {
		return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)`)
	}
	return grammar{
		step:       regexp.MustCompile(`executing (` + quoted + `) at <((?s:.*?))>:(\s+)`),
		place:      regexp.MustCompile(`^(?:template: |parse error at \()?([^\s:"]+):\d+(?::\d+)?\)?(?:: |\n +)`),
		call:       regexp.MustCompile(`^error calling (\w+):\s+`),
		tplInput:   regexp.MustCompile(`^(cannot parse template |error during tpl function execution for )` + quoted + `: `),
		builtIn:    regexp.MustCompile(`^\$?\.(?:Values|Release|Chart|Capabilities|Template|Files)(?:\.\w+)+$`),
		noTemplate: regexp.MustCompile(`^(?:template: no template |rendering template has a nested reference name: )"?([^"\s:]+)"?(?: associated with template "gotpl"|: unable to execute template)`),
		// These name only fields, functions and literals of the expression.
		ofChartText: anyOf(
			`nil pointer evaluating .*`, `can't evaluate field .*`, `can't give argument to non-function .*`,
			`\w+ (?:is not a method but has arguments|has arguments but cannot be invoked as function)`,
			`wrong number of args for .*`, `expected \w+(?: \w+)?; found .*`, `map has no entry for key .*`,
			`template `+quoted+` not defined`, `undefined variable: .*`,
		),
		ofAnyText: anyOf(
			// These name only types.
			`wrong type for value; expected .*`, `invalid value; expected .*`, `value has type .*`, `value is nil; should be .*`,
			`(?:incompatible types|invalid type) for comparison.*`, `missing argument for comparison`,
			`(?:index|slice) of (?:untyped nil|nil pointer)`, `can't (?:index|slice) item of type .*`, `cannot index slice/array with .*`,
			`len of (?:type .*|untyped nil|nil pointer)`, `interface conversion: .*`, `reflect: call of .*`, `json: (?:unsupported type: .*|cannot unmarshal \w+)`,
			`Cannot [\w ]+ on type \w+`, `Cannot \w+ type \w+(?: as list)?`, `assignment to entry in nil map`, `nil is not a command`,
			`runtime error: [a-z ]*[a-z]`, `exceeded maximum template depth`, `unexpected end of JSON input`,
			// These go on to quote.
			`range can't iterate over`, `if/with can't use`, `can't use`, `nil pointer evaluating`, `can't evaluate field`,
			`can't give argument to non-function`, `wrong number of args`, `template: no template`, `(?:reflect: slice )?index out of range`,
			`parsing time`, `time: (?:invalid duration|missing unit|unknown unit)`, `(?:could not parse|invalid|empty) duration`, `error parsing regexp`,
			`(?i:invalid semantic version)`, `improper constraint`, `invalid character`, `illegal base64 data`, `unable to parse url`,
			`error parsing (?:ip|certificate|private key)`, `(?:unable to|failed to) decode`, `no PEM data in input`, `json: unsupported value`,
			// Of a text that tpl cannot parse.
			`unclosed (?:action|comment|left paren)`, `unterminated (?:raw |quoted )*(?:string|character constant)`, `unexpected(?: EOF)?`,
			`bad (?:character|number syntax)`, `unrecognized character in action`, `missing value for`, `undefined variable`,
		),
	}
})

// withoutTemplateData rewrites a template's error, from its first step to the end of text.
func withoutTemplateData(text string) string {
	if !strings.Contains(text, `executing "`) {
		return text
	}
	g := templateErrors()
	first := g.step.FindStringIndex(text)
	if first == nil {
		return text
	}
	var shown strings.Builder
	shown.WriteString(text[:first[0]])
	rest := text[first[0]:]
	// take consumes a match at the start of rest.
	take := func(pattern *regexp.Regexp) []string {
		match := pattern.FindStringSubmatch(rest)
		if match == nil || !strings.HasPrefix(rest, match[0]) {
			return nil
		}
		rest = rest[len(match[0]):]
		return match
	}

	inValue, expression := false, ""
	for step := take(g.step); step != nil; step = take(g.step) {
		// A path such as .Values.a.b is no accident of a password's characters.
		inValue = inValue && !g.builtIn.MatchString(step[2])
		if expression = step[2]; inValue {
			expression = ""
			shown.WriteString("executing " + hidden + " at <" + hidden + ">:" + step[3])
		} else {
			shown.WriteString(step[0])
		}
		call := take(g.call)
		if call == nil {
			return shown.String() + g.cause(rest, expression, !inValue)
		}
		shown.WriteString(call[0])
		if call[1] != "include" && call[1] != "tpl" {
			break
		}
		if input := take(g.tplInput); input != nil {
			shown.WriteString(input[1] + hidden + ": ")
		}
		place := take(g.place)
		if place == nil {
			break
		}
		shown.WriteString(place[0])
		// Before 3.14, Helm gave tpl's text the name of the calling file.
		inValue = call[1] == "tpl" || place[1] == "gotpl"
	}
	return shown.String() + g.cause(rest, expression, false)
}

// cause keeps as much of text as is known to hold no value. The expression is
// the last that may be shown; ofChart says that text is the engine's, about that.
func (g grammar) cause(text, expression string, ofChart bool) string {
	kept := g.ofAnyText.FindString(text)
	if match := g.ofChartText.FindString(text); ofChart && match != "" {
		kept = match
	}
	if missing := g.noTemplate.FindStringSubmatch(text); missing != nil &&
		(strings.Contains(expression, `"`+missing[1]+`"`) || strings.Contains(missing[1], "/templates/")) {
		kept = missing[0]
	}
	switch {
	case kept == text:
		return text
	case kept != "":
		return kept + " " + hidden
	case strings.HasPrefix(text, `function "`):
		return "function " + hidden + " not defined"
	default:
		return hidden
	}
}
