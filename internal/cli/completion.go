package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/cli/completion"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/suggest"
)

func completionCommand() command {
	return command{
		name:    "completion",
		args:    "SHELL",
		summary: "print the completion script for bash, zsh or fish",
		examples: `source <(chartshim completion bash)   # in ~/.bashrc
source <(chartshim completion zsh)    # in ~/.zshrc, after compinit
chartshim completion fish > ~/.config/fish/completions/chartshim.fish`,
		words: completion.Shells(),
		setup: plain(runCompletion),
	}
}

func runCompletion(_ context.Context, p *process, args []string) error {
	if len(args) != 1 {
		return errors.New("completion needs one shell: bash, zsh or fish")
	}
	if shells := completion.Shells(); !slices.Contains(shells, args[0]) {
		return fmt.Errorf("shell %q is not one of %s%s", args[0], strings.Join(shells, ", "), suggest.Hint(args[0], shells))
	}
	var described []completion.Command
	for _, c := range append([]command{filterCommand()}, commands()...) {
		described = append(described, c.forCompletion())
	}
	return p.write([]byte(completion.Script(args[0], described)))
}

func (c command) forCompletion() completion.Command {
	described := completion.Command{Name: c.name, Summary: c.summary, Words: c.words, Files: c.args != "" && c.words == nil}
	if c.raw {
		return described
	}
	values := map[string][]string{
		"enable":    rules.Names(),
		"disable":   append(rules.Names(), "all"),
		"fail-on":   report.Thresholds(),
		"output":    outputFormats(),
		"component": {"kube-scheduler=", "spark-operator=", "dask-operator="},
	}
	if c.name == scanCommand().name {
		values["output"] = scanFormats()
	}
	flags, _ := c.flags(newSharedFlags())
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		described.Flags = append(described.Flags, completion.Flag{
			Name: flag.Name, Short: flag.Shorthand, Summary: usage, TakesValue: flag.NoOptDefVal == "", Words: values[flag.Name],
			Files: slices.Contains([]string{"FILE", "DIR", "FOLDER", "PATH", "PATTERN"}, value),
		})
	})
	return described
}
