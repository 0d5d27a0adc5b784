package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/suggest"
)

// listing shows findings to a person, with one entry for each cause:
//
//	app/templates/cron.yaml: CronJob/nightly: api-version: fixed: converted batch/v1beta1 to batch/v1
//	  also CronJob/weekly, CronJob/yearly
type listing struct {
	bytes.Buffer
	colour Colour
	// place says where a finding is, and outcome what became of it.
	place, outcome func(Finding) string
}

// Stream lists what was found in the stream of that name. Its repairs are in the output, unless it is a dry run.
func Stream(name string, dryRun bool, colour Colour, lists ...[]Finding) []byte {
	l := &listing{colour: colour, outcome: Finding.outcome, place: func(f Finding) string {
		if f.Line == 0 {
			return f.Source
		}
		return cmp.Or(f.Source, place(name, f.Line))
	}}
	if dryRun {
		l.outcome = Finding.prospect
	}
	l.entries(pointersTo(lists...))
	return l.Bytes()
}

// Text lists the findings, patches and advice of a run that may have written nothing.
// Unless it is empty, it ends with a blank line.
func (r *Report) Text(colour Colour) []byte {
	l := &listing{colour: colour, outcome: Finding.prospect, place: func(f Finding) string {
		if f.File != "" && f.hidesSource() {
			return f.where() + ": " + f.Source
		}
		return f.where()
	}}
	releases := groupBy(pointersTo(r.Findings, r.Patches, r.Advice), func(f *Finding) InRelease { return f.InRelease })
	if i := slices.IndexFunc(releases, func(release []*Finding) bool { return release[0].Release == "" }); i >= 0 {
		releases = slices.Concat(releases[:i], releases[i+1:], releases[i:i+1])
	}
	for _, release := range releases {
		if name := release[0].label(); name != "" {
			l.line(colour.paint(bold, "Release "+Escape(name)))
		} else if len(releases) > 1 {
			l.line(colour.paint(bold, "Not in a release"))
		}
		l.entries(release)
		l.line()
	}
	return l.Bytes()
}

// entries puts what stops a run last, next to the line that says so.
func (l *listing) entries(findings []*Finding) {
	type cause struct {
		rule, outcome, message string
		stops                  bool
	}
	groups := groupBy(findings, func(f *Finding) cause {
		if f.Cause != "" {
			return cause{message: f.Cause}
		}
		return cause{f.Rule, l.outcome(*f), f.Message, f.Stops}
	})
	for _, stopping := range []bool{false, true} {
		for _, group := range groups {
			if slices.ContainsFunc(group, (*Finding).stops) == stopping {
				l.entry(group, stopping)
			}
		}
	}
}

func (f *Finding) stops() bool { return f.Stops && !f.Accepted }

var outcomeStyles = map[engine.Outcome]style{engine.Fixed: green, engine.Lossy: yellow, engine.Unfixed: red, engine.Advised: cyan}

// entry has a repair on one line. Any other message has a line for each clause, so that its fix stands alone.
// Only our own margins start with a blank, so no text in a message can pass for an entry.
func (l *listing) entry(group []*Finding, stops bool) {
	f := *group[max(slices.IndexFunc(group, func(f *Finding) bool { return f.Message == f.Cause }), 0)]
	at, outcome := l.place(f), l.outcome(f)
	if at != "" {
		at = l.colour.paint(bold, escapeStart(at+":")) + " "
	}
	if stops {
		outcome += " (stops the run)"
	}
	head := at + escapeStart(f.object()) + f.Rule + ": " + l.colour.paint(outcomeStyles[f.Outcome], outcome+":")
	if message := cmp.Or(f.Cause, f.Message); f.Outcome == engine.Fixed || f.Outcome == engine.Patched {
		l.line(head, " ", Escape(message))
	} else {
		l.line(head)
		for _, clause := range wrap(message) {
			l.line("    ", Escape(clause))
		}
	}

	var others []string
	seen := map[[3]string]bool{{l.fileOf(f), f.Kind, f.Name}: true}
	for _, other := range group {
		if key := [3]string{l.fileOf(*other), other.Kind, other.Name}; !seen[key] {
			seen[key] = true
			if name := strings.TrimSuffix(other.object(), ": "); other.File == "" {
				others = append(others, name)
			} else { // an editor can go to each of these
				l.line("  also ", Escape(l.place(*other)+": "+name))
			}
		}
	}
	if len(others) > 0 {
		l.line("  also ", Escape(suggest.Some(others, ", ")))
	}
}

func (l *listing) fileOf(f Finding) string {
	if f.File == "" {
		return f.Namespace
	}
	return l.place(f)
}

// escapeStart is Escape for the start of a line, where a blank could pass for a margin.
func escapeStart(text string) string {
	const brailleBlank = '\u2800'
	if r, size := utf8.DecodeRuneInString(text); unicode.In(r, unicode.Zs, unicode.Other_Default_Ignorable_Code_Point) || r == brailleBlank {
		return fmt.Sprintf(`\u%04x`, r) + Escape(text[size:])
	}
	return Escape(text)
}

func (l *listing) line(parts ...string) {
	for _, part := range parts {
		l.WriteString(part)
	}
	l.WriteByte('\n')
}

func pointersTo(lists ...[]Finding) []*Finding {
	var all []*Finding
	for _, list := range lists {
		all = slices.Grow(all, len(list))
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
