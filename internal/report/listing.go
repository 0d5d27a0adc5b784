package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chartshim/chartshim/internal/engine"
)

// Listing shows findings to a person, grouped by release and template:
//
//	In app/templates/cron.yaml:
//	  CronJob/nightly: api-version: fixed:
//	    [1] converted batch/v1beta1 to batch/v1
//	  CronJob/weekly: api-version: fixed: see [1]
//
// It numbers each explanation, and gives it only once. The zero value is ready for use.
type Listing struct {
	// DryRun has WriteStream say what would be done.
	DryRun bool

	colour Colour
	// messages and rests give the number of each message so far, and of what follows its opening.
	messages, rests map[string]int
}

// WriteStream lists what was found in the stream of that name, whose repairs are in the output.
func (l *Listing) WriteStream(w io.Writer, stream string, lists ...[]Finding) error {
	out := bufio.NewWriter(w)
	for _, group := range groupBy(pointersTo(lists...), func(f *Finding) string { return f.Source }) {
		heading := group[0].Source
		l.heading(out, heading)
		for _, f := range group {
			at := ""
			if heading == "" {
				at = place(stream, f.Line)
			}
			outcome := f.outcome()
			if l.DryRun {
				outcome = f.prospect()
			}
			l.finding(out, heading != "", at, f, outcome)
		}
	}
	return out.Flush()
}

// Text lists the findings, patches and advice of a run that may have written nothing.
// Unless it is empty, it ends with a blank line.
func (r *Report) Text(colour Colour) []byte {
	var text bytes.Buffer
	out, l := bufio.NewWriter(&text), &Listing{colour: colour}
	releases := groupBy(pointersTo(r.Findings, r.Patches, r.Advice), func(f *Finding) InRelease { return f.InRelease })
	if i := slices.IndexFunc(releases, func(release []*Finding) bool { return release[0].Release == "" }); i >= 0 {
		releases = slices.Concat(releases[:i], releases[i+1:], releases[i:i+1])
	}
	for _, release := range releases {
		name := release[0].label()
		if name != "" {
			writeLine(out, colour.paint(bold, "Release "+Escape(name)))
		} else if len(releases) > 1 {
			writeLine(out, colour.paint(bold, "Not in a release"))
		}
		groups := groupBy(release, func(f *Finding) [2]string { return [2]string{f.File, f.heading()} })
		for i, group := range groups {
			heading := group[0].heading()
			l.heading(out, heading)
			for _, f := range group {
				at := ""
				if f.File != "" {
					at = place(f.File, f.Line)
				}
				l.finding(out, heading != "", at, f, f.prospect())
			}
			if name == "" || i == len(groups)-1 {
				writeLine(out)
			}
		}
	}
	_ = out.Flush() // a Buffer takes all
	return text.Bytes()
}

// heading is where a finding is, unless its file tells that.
func (f Finding) heading() string {
	switch {
	case f.File == "":
		return f.where()
	case f.hidesSource():
		return f.Source
	}
	return ""
}

func (l *Listing) heading(out *bufio.Writer, where string) {
	if where != "" {
		writeLine(out, l.colour.paint(bold, Escape("In "+where+":")))
	}
}

var outcomeStyles = map[engine.Outcome]style{engine.Fixed: green, engine.Lossy: yellow, engine.Unfixed: red, engine.Advised: cyan}

// finding writes a finding's first line and its explanation. at is its place, or empty.
func (l *Listing) finding(out *bufio.Writer, underHeading bool, at string, f *Finding, outcome string) {
	margin := ""
	if underHeading {
		margin = "  "
	}
	if at != "" {
		at = l.colour.paint(bold, escapeStart(at+":")) + " "
	}
	object, outcome := escapeStart(f.object()), l.colour.paint(outcomeStyles[f.Outcome], outcome+":")
	if number := l.messages[f.Message]; number > 0 {
		writeLine(out, margin, at, object, f.Rule, ": ", outcome, " see [", strconv.Itoa(number), "]")
		return
	}
	writeLine(out, margin, at, object, f.Rule, ": ", outcome)
	l.explain(out, f.Message)
}

// explain writes a new message. Only our own marks stand in the margin, so no text in a message can pass for one.
func (l *Listing) explain(out *bufio.Writer, message string) {
	if l.messages == nil {
		l.messages, l.rests = map[string]int{}, map[string]int{}
	}
	number := len(l.messages) + 1
	l.messages[message] = number

	// A rest that fits on one line is no longer than a pointer to it.
	opening, rest := cutOpening(message)
	earlier := l.rests[rest]
	if earlier > 0 {
		message = opening
	} else if len(rest) > clauseWidth {
		l.rests[rest] = number
	}
	margin := "    [" + strconv.Itoa(number) + "] "
	for i, line := range wrap(message) {
		if i == 1 {
			margin = strings.Repeat(" ", len(margin))
		}
		writeLine(out, margin, Escape(line))
	}
	if earlier > 0 {
		writeLine(out, Escape(fmt.Sprintf("    ... and the rest as in [%d], from %q", earlier, firstWords(rest))))
	}
}

// escapeStart is Escape for the start of a line, where a blank could pass for a margin.
func escapeStart(text string) string {
	const brailleBlank = '\u2800'
	if r, size := utf8.DecodeRuneInString(text); unicode.In(r, unicode.Zs, unicode.Other_Default_Ignorable_Code_Point) || r == brailleBlank {
		return fmt.Sprintf(`\u%04x`, r) + Escape(text[size:])
	}
	return Escape(text)
}

// writeLine leaves its errors to Flush.
func writeLine(out *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = out.WriteString(part)
	}
	_ = out.WriteByte('\n')
}

func pointersTo(lists ...[]Finding) []*Finding {
	var all []*Finding
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// groupBy keeps the order within each group, and orders the groups by their first findings.
func groupBy[Key comparable](findings []*Finding, keyOf func(*Finding) Key) [][]*Finding {
	var groups [][]*Finding
	indexes := map[Key]int{}
	for _, f := range findings {
		key := keyOf(f)
		i, known := indexes[key]
		if !known {
			i, indexes[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}
