package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/suggest"
)

func unknownCommand(name string) error {
	if slices.Contains(commandNames(), name) {
		return fmt.Errorf("the command %s must not follow --, or a flag that lacks its value", name)
	}
	hint := suggest.Hint(name, commandNames())
	if _, err := os.Stat(name); err == nil || name == "-" {
		hint = "; the filter reads stdin (chartshim < FILE), and `chartshim check` takes paths"
	} else if hint == "" {
		hint = "; `chartshim --help` lists the commands"
	}
	return fmt.Errorf("unknown command %q%s", name, hint)
}

// flagError words pflag's errors for a person.
func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	given := "--" + unknown.GetSpecifiedName()
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		given, _, _ = strings.Cut("-"+short, "=")
	}
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	hint := suggest.Hint(given, known)
	if owners := commandsWithFlag(unknown.GetSpecifiedName()); !cmd.HasParent() && len(owners) > 0 {
		hint = fmt.Sprintf(" here; it goes after `%s`", strings.Join(owners, "` or `"))
	} else if hint == "" {
		hint = fmt.Sprintf("; `%s --help` lists the flags", cmd.CommandPath())
	}
	return fmt.Errorf("unknown flag %s%s", given, hint)
}

// commandsWithFlag returns the commands that have a flag of their own by that name.
func commandsWithFlag(name string) (paths []string) {
	for _, c := range commands() {
		own := newFlagSet()
		if c.setup(own); own.Lookup(name) != nil {
			paths = append(paths, programName+" "+c.name)
		}
	}
	return paths
}
