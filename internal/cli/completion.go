package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/suggest"
)

func shells() []string { return []string{"bash", "zsh", "fish"} }

func completionCommand() command {
	return command{
		name:    "completion",
		args:    "SHELL",
		summary: "print the completion script for bash, zsh or fish",
		examples: `source <(chartshim completion bash)   # in ~/.bashrc
source <(chartshim completion zsh)    # in ~/.zshrc, after compinit
chartshim completion fish > ~/.config/fish/completions/chartshim.fish`,
		words: shells,
		setup: plain(runCompletion),
	}
}

func runCompletion(_ context.Context, p *process, args []string) (err error) {
	if len(args) != 1 {
		return errors.New("completion needs one shell: bash, zsh or fish")
	}
	var script bytes.Buffer
	switch root := filterCommand().cobraCommand(); args[0] {
	case "bash":
		err = root.GenBashCompletionV2(&script, true)
	case "zsh":
		err = root.GenZshCompletion(&script)
	case "fish":
		err = root.GenFishCompletion(&script, true)
	default:
		err = fmt.Errorf("shell %q is not one of %s%s", args[0], strings.Join(shells(), ", "), suggest.Hint(args[0], shells()))
	}
	if err != nil {
		return err
	}
	return p.write(script.Bytes())
}

func (c command) completeArguments(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	switch {
	case c.words != nil && len(args) == 0:
		return c.words(), cobra.ShellCompDirectiveNoFileComp
	case c.args == "":
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func (c command) completeFlagValues(cmd *cobra.Command) {
	values := map[string][]string{
		"enable":    rules.Names(),
		"disable":   append(rules.Names(), "all"),
		"accept":    rules.Names(),
		"fail-on":   report.Thresholds(),
		"component": {"kube-scheduler=", "spark-operator=", "dask-operator="},
	}
	if c.formats != nil {
		values["output"] = c.formats()
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		directive := cobra.ShellCompDirectiveNoFileComp
		if value, _ := pflag.UnquoteUsage(flag); slices.Contains([]string{"FILE", "DIR", "FOLDER", "PATH", "PATTERN"}, value) {
			directive = cobra.ShellCompDirectiveDefault
		} else if value == "NAME=VERSION" {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		// This fails only for a shared flag, which the filter has registered already.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(values[flag.Name], directive))
	})
}
