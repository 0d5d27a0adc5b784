package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpName, flagsTopic = "help", "flags"
	// helpWidth is the most columns that a line of help takes.
	helpWidth = 100
)

const usageTemplate = `Usage:
{{- range .Commands}}
  {{rpad (print "chartshim " .Use) 31}}  {{.Short}}
{{- end}}
  {{if .HasParent}}chartshim {{.Use}}{{else}}{{rpad "chartshim [flags] < in > out" 31}}  {{.Short}}{{end}}
{{with .Example}}
Examples:
{{.}}{{end}}`

func helpCommand() command {
	return command{
		name:    helpName,
		args:    "[COMMAND|flags]",
		summary: "explain a command, or list the flags that commands share",
		words:   func() []string { return append(commandNames(), flagsTopic) },
		setup: func(flags *pflag.FlagSet) action {
			flags.SetInterspersed(false)
			return runHelp
		},
	}
}

func runHelp(_ context.Context, p *process, args []string) error {
	if len(args) == 0 {
		return p.write([]byte(filterCommand().help()))
	}
	if args[0] == flagsTopic {
		return p.write([]byte(sharedFlagsHelp()))
	}
	for _, c := range commands() {
		if c.name == args[0] {
			return p.write([]byte(c.help()))
		}
	}
	return unknownCommand(args[0])
}

func (c command) help() string {
	cobra.EnableCommandSorting = false
	p, line := &process{flags: newSharedFlags()}, strings.Fields(c.name)
	cmd, _, _ := p.commandTree(line).Find(line) // the tree has every command
	cmd.InitDefaultHelpFlag()
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Hidden || flag.Name == "help" || p.flags.declares(flag.Name) && !slices.Contains(c.shows, flag.Name)
	})
	cmd.Example = indent(c.examples, "  ")
	cmd.SetUsageTemplate(usageTemplate)

	text := cmp.Or(c.doc, strings.ToUpper(c.summary[:1])+c.summary[1:]+".") + "\n\n" + cmd.UsageString()
	if cmd.HasAvailableFlags() {
		text += "\nFlags:\n" + flagUsages(cmd.Flags())
	}
	if c.shared != 0 {
		text += "\nRun 'chartshim help flags' for all the flags that commands share, and their variables.\n"
	}
	if c.name == "" {
		text += "Run 'chartshim help COMMAND' for a command's own flags and examples.\n" +
			"The exit code is 0 on success, 1 if a finding reaches --fail-on, and 2 if chartshim could not run.\n"
	}
	return text
}

func sharedFlagsHelp() string {
	shared := newSharedFlags()
	return `These flags can stand before or after a command's name, but only before the word helm.
Each has an environment variable, such as CHARTSHIM_KUBE_VERSION. A flag overrides its
variable, and a variable overrides the config file.

The target is the cluster or the Kubernetes version that the manifests are meant for.

Target flags:
` + flagUsages(shared.target) + "\nRepair flags:\n" + flagUsages(shared.repair)
}

func flagUsages(flags *pflag.FlagSet) string {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			// With its IsBoolFlag in sight, pflag ends the name in [=true|false].
			flag.Value = struct{ pflag.Value }{flag.Value}
		}
	})
	return flags.FlagUsagesWrapped(helpWidth)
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
