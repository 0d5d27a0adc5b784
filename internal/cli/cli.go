// Package cli is the command line: it settles the target and the options, runs
// a command, and turns its end into an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/gcpace"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/suggest"
)

const (
	exitFindings = 1
	exitFailure  = 2
)

// exitError ends a command with a code of its own choice. It is not a failure
// to run, so the report stays as it is. The message may be empty.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// Main runs chartshim as this process, and returns its exit code.
func Main() int {
	// A closed pipe is to be a write error, not a silent death. Unlike Ignore,
	// Notify is not inherited by the programs that we start.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p := &process{environ: os.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return p.run(context.Background(), p.commandLine(os.Args))
}

// run runs a command line, and returns its exit code.
func (p *process) run(ctx context.Context, args []string) int {
	p.flags, p.words = newSharedFlags(), args
	err := p.dispatch(ctx, args)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.message != "" {
			p.printError(exit)
		}
		return exit.code
	}
	p.printError(err)
	// Helm hides stderr, so the report is the only place that can tell why.
	p.report.Errors = append(p.report.Errors, report.ErrorFrom(err))
	if !errors.Is(err, errReport) {
		if err := p.saveReport(); err != nil {
			p.printError(err)
		}
	}
	return exitFailure
}

func (p *process) dispatch(ctx context.Context, args []string) error {
	c := filterCommand()
	flags, run := c.flags(p.flags)
	flags.SetInterspersed(false)
	showVersion := flags.Bool("version", false, "")
	if err := p.parse(c, flags, args); err != nil {
		return err
	}
	help, _ := flags.GetBool("help")
	args = flags.Args()
	if *showVersion {
		args = []string{"version"}
	}
	for len(args) > 0 && args[0] == "help" {
		help, args = true, args[1:]
	}
	if len(args) > 0 {
		gcpace.Default() // the filter waits for its stream's size
		var err error
		if c, err = findCommand(args[0]); err != nil {
			return err
		}
		flags, run = c.flags(p.flags)
		if args = args[1:]; !c.raw {
			if err := p.parse(c, flags, args); err != nil {
				return err
			}
			asked, _ := flags.GetBool("help")
			help, args = help || asked, flags.Args()
		}
	}
	if help {
		return p.write([]byte(c.help()))
	}
	p.reports = c.shared&repairFlags != 0
	if c.args == "" && len(args) > 0 {
		return fmt.Errorf("%s takes no arguments, but was given %q", c.name, args[0])
	}
	return run(ctx, p, args)
}

func findCommand(name string) (command, error) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return all[i], nil
	}
	hint := suggest.Hint(name, commandNames())
	if _, err := os.Stat(name); err == nil || name == "-" {
		hint = "; the filter reads stdin (chartshim < FILE), and `chartshim check` takes paths"
	} else if hint == "" {
		hint = "; `chartshim --help` lists the commands"
	}
	return command{}, fmt.Errorf("unknown command %q%s", name, hint)
}

// parse reads a command's flags, and words pflag's errors for a person.
func (p *process) parse(c command, flags *pflag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if err == nil {
		return nil
	}
	p.reports = c.shared&repairFlags != 0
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
	flags.VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	hint := suggest.Hint(given, known)
	if owners := commandsWithFlag(unknown.GetSpecifiedName()); c.name == "" && len(owners) > 0 {
		hint = fmt.Sprintf(" here; it goes after `%s`", strings.Join(owners, "` or `"))
	} else if hint == "" {
		hint = fmt.Sprintf("; `%s --help` lists the flags", c.path())
	}
	return fmt.Errorf("unknown flag %s%s", given, hint)
}

// commandsWithFlag returns the commands that have a flag of their own by that name.
func commandsWithFlag(name string) (paths []string) {
	for _, c := range commands() {
		own := newFlagSet()
		if c.setup(own); own.Lookup(name) != nil {
			paths = append(paths, c.path())
		}
	}
	return paths
}
