package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

// Line is a finding as stderr shows it. It starts with the template that the
// object came from, or else with its line in the stream of that name.
func Line(stream string, finding Finding) string {
	where := finding.Source
	if where == "" {
		where = place(stream, finding.Line)
	}
	return Escape(where+": "+finding.describe()) + "\n"
}

// Describe is a finding without its place.
func Describe(finding engine.Finding) string { return Escape(Finding{Finding: finding}.describe()) }

func (f Finding) describe() string {
	return f.object() + f.Rule + ": " + f.outcome() + ": " + f.Message
}

// object opens a line with the release and the object that the finding is about, if any.
func (f Finding) object() string {
	release := ""
	if f.Release != "" {
		release = "release " + f.Release + ": "
	}
	switch {
	case f.Kind+f.Name == "":
		return release
	case f.Name == "":
		return release + f.Kind + ": "
	}
	return release + f.Kind + "/" + f.Name + ": "
}

// where is the finding's file. What was found in a cluster has its template, or else its namespace.
func (f Finding) where() string {
	switch {
	case f.File != "":
		return place(f.File, f.Line)
	case f.Source != "":
		return f.Source
	case f.Namespace != "":
		return "namespace " + f.Namespace
	}
	return "cluster"
}

func (f Finding) outcome() string {
	if f.Accepted {
		return string(f.Outcome) + " (accepted)"
	}
	return string(f.Outcome)
}

func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

// Text is an error as stderr shows it. Its further lines, such as those of a
// template's failure, get a margin, so that none can pass for a line of ours.
func (e Error) Text() string {
	message := strings.TrimRight(e.Message, "\r\n")
	var text strings.Builder
	for i, line := range strings.Split(message, "\n") {
		if i > 0 {
			line = "  | " + line
		} else if e.File != "" {
			text.WriteString(Escape(place(e.File, e.Line) + ": "))
		}
		text.WriteString(Escape(line) + "\n")
	}
	return text.String()
}

// Plural counts things, as in "1 file" and "2 files".
func Plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
