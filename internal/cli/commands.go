package cli

import (
	"context"

	"github.com/spf13/pflag"
)

// commands lists every command but the filter, in the order of --help.
func commands() []command {
	return []command{
		scanCommand(),
		helmCommand(),
		checkCommand(),
		templateCommand(),
		argocdCommand(),
		capabilitiesCommand(),
		rulesCommand(),
		completionCommand(),
		versionCommand(),
	}
}

// command is one way to run chartshim. Help and completion are made from it.
type command struct {
	name string
	// args shows the arguments, as in "[NAME] CHART". A command without takes none.
	args string
	// summary is one line; doc and examples are printed as they are.
	summary, doc, examples string
	// words are what its first argument completes to. Without any, files are offered.
	words []string

	// shared picks the flags of process.settings that the command takes.
	shared flagGroups
	// raw passes every argument on unparsed, --help too. Shared flags can still
	// stand before the command's name.
	raw bool
	// setup declares the command's own flags, and returns what runs once they are parsed.
	setup func(flags *pflag.FlagSet) action
}

// action runs a command. An error ends it with exit code 2, unless it is an exitError.
type action func(ctx context.Context, p *process, args []string) error

// plain is the setup of a command that has no flags of its own.
func plain(run action) func(*pflag.FlagSet) action {
	return func(*pflag.FlagSet) action { return run }
}

// flags returns the command's own flags together with the shared ones, which
// are parsed into given.
func (c command) flags(given *sharedFlags) (*pflag.FlagSet, action) {
	flags := newFlagSet()
	run := c.setup(flags)
	given.addTo(flags, c.shared)
	flags.BoolP("help", "h", false, "show this help")
	return flags, run
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}
