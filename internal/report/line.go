package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

// Describe is a finding on one line, without its place.
func Describe(finding engine.Finding) string {
	f := Finding{Finding: finding}
	return Escape(f.object() + f.Rule + ": " + f.outcome() + ": " + f.Message)
}

// object opens a line with the object that the finding is about, if any.
func (f Finding) object() string {
	switch {
	case f.Kind+f.Name == "":
		return ""
	case f.Name == "":
		return f.Kind + ": "
	}
	return f.Kind + "/" + f.Name + ": "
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
