package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// path is the command as it is typed.
func (c command) path() string { return strings.TrimSpace("chartshim " + c.name) }

func (c command) help() string {
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s:\n%s", title, indent(body, "  "))
		}
	}
	if c.doc == "" {
		c.doc = strings.ToUpper(c.summary[:1]) + c.summary[1:] + "."
	}
	text.WriteString(c.doc + "\n")
	section("Usage", c.usage())
	section("Examples", c.examples)

	own, shared := newFlagSet(), newSharedFlags()
	c.setup(own)
	section("Flags", flagTable(own, nil))
	if c.shared&targetFlags != 0 {
		section("Target flags", flagTable(shared.target, own))
	}
	if c.shared&repairFlags != 0 {
		section("Repair flags", flagTable(shared.repair, own))
	}
	if c.shared != 0 {
		text.WriteString("\nThe target is the cluster or the Kubernetes version that the manifests are meant for.\n" +
			"Each target flag and repair flag has an environment variable, such as CHARTSHIM_KUBE_VERSION.\n" +
			"A flag overrides its variable, and a variable overrides the config file.\n")
	}
	if c.name == "" {
		text.WriteString("\nThe exit code is 0 on success, 1 if a finding reaches --fail-on, and 2 if chartshim could not run.\n" +
			"Run 'chartshim help COMMAND' for a command's own flags and examples.\n")
	}
	return text.String()
}

func (c command) usage() string {
	typed := func(c command) string { return strings.TrimSpace(c.path() + " " + c.args) }
	if c.name != "" {
		return typed(c)
	}
	var rows [][2]string
	for _, other := range commands() {
		rows = append(rows, [2]string{typed(other), other.summary})
	}
	return table(append(rows, [2]string{"chartshim [flags] < in > out", c.summary}))
}

// flagTable lists flags, but not those that except has too.
func flagTable(flags, except *pflag.FlagSet) string {
	var rows [][2]string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || except != nil && except.Lookup(flag.Name) != nil {
			return
		}
		short := "    "
		if flag.Shorthand != "" {
			short = "-" + flag.Shorthand + ", "
		}
		value, usage := pflag.UnquoteUsage(flag)
		rows = append(rows, [2]string{short + "--" + flag.Name + " " + value, usage})
	})
	return table(wrapped(rows))
}

// helpWidth is the most columns that a line of help takes.
const helpWidth = 100

// wrapped continues each long description on rows of its own.
func wrapped(rows [][2]string) (short [][2]string) {
	room := helpWidth - firstColumnWidth(rows) - len("    ") // the margin, and the gap between the columns
	for _, row := range rows {
		for len(row[1]) > room {
			end := strings.LastIndexByte(row[1][:room+1], ' ')
			if end < 0 {
				break
			}
			short, row = append(short, [2]string{row[0], row[1][:end]}), [2]string{"", row[1][end+1:]}
		}
		short = append(short, row)
	}
	return short
}

func firstColumnWidth(rows [][2]string) (width int) {
	for _, row := range rows {
		width = max(width, len(row[0]))
	}
	return width
}

func table(rows [][2]string) string {
	width := firstColumnWidth(rows)
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "%-*s  %s\n", width, row[0], row[1])
	}
	return text.String()
}

// indent puts margin before each line that is not empty, and ends the last.
func indent(text, margin string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			indented.WriteString(margin + line)
		}
		indented.WriteByte('\n')
	}
	return indented.String()
}
