package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const programName = "chartshim"

// commands lists every command but the filter, in the order of --help.
func commands() []command {
	return []command{
		scanCommand(),
		helmCommand(),
		planCommand(),
		checkCommand(),
		templateCommand(),
		argocdCommand(),
		pluginCommand(),
		capabilitiesCommand(),
		rulesCommand(),
		completionCommand(),
		versionCommand(),
		helpCommand(),
	}
}

// command is one way to run chartshim. Every start builds them all, so work belongs in its functions.
type command struct {
	name string
	// args shows the arguments, as in "[NAME] CHART". A command without takes none.
	args string
	// summary is one line; doc and examples are printed as they are.
	summary, doc, examples string
	// words are what its first argument completes to. Without any, files are offered.
	words func() []string
	// formats are what its --output completes to.
	formats func() []string

	// shared picks the flags of process.settings that the command takes, and shows those that its help lists.
	shared flagGroups
	shows  []string
	// raw passes every argument on unparsed, --help too. Shared flags can still
	// stand before the command's name.
	raw bool
	// setup declares the command's own flags, and returns what runs once they are parsed.
	// After flags.SetInterspersed(false), all from the first operand on is passed on unparsed.
	setup func(flags *pflag.FlagSet) action
}

// action runs a command. An error ends it with exit code 2, unless it is an exitError.
type action func(ctx context.Context, p *process, args []string) error

// plain is the setup of a command that has no flags of its own.
func plain(run action) func(*pflag.FlagSet) action {
	return func(*pflag.FlagSet) action { return run }
}

// commandTree returns the filter, with the other commands below it. Only those
// that the command line names get their flags.
func (p *process) commandTree(line []string) *cobra.Command {
	filter := filterCommand()
	root := filter.cobraCommand()
	p.bind(filter, root, line)
	// Each level parses its own flags, which keeps ours apart from Helm's.
	root.TraverseChildren = true
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Flags().SetInterspersed(false)
	root.Flags().BoolVar(&p.wantsVersion, "version", false, "print chartshim's version")
	root.PersistentFlags().BoolP("help", "h", false, "show this help")
	root.Flags().AddFlagSet(root.PersistentFlags()) // or the word after --help counts as its value
	for _, c := range commands() {
		cmd := c.cobraCommand()
		root.AddCommand(cmd)
		if slices.Contains(line, c.name) {
			p.bind(c, cmd, line)
		}
		if c.name == helpName {
			root.SetHelpCommand(cmd)
		}
	}
	return root
}

func (c command) cobraCommand() *cobra.Command {
	return &cobra.Command{
		Use:                strings.TrimSpace(cmp.Or(c.name, programName) + " " + c.args),
		Short:              c.summary,
		Args:               cobra.ArbitraryArgs,
		ValidArgsFunction:  c.completeArguments,
		DisableFlagParsing: c.raw,
		Run:                func(*cobra.Command, []string) {}, // cobra lists only what can run; bind's RunE wins
	}
}

// bind gives cmd the flags, the help and the action of c.
func (p *process) bind(c command, cmd *cobra.Command, line []string) {
	cmd.Flags().SortFlags = false
	run := c.setup(cmd.Flags())
	p.flags.addTo(cmd.Flags(), c.shared)
	if len(line) > 0 && strings.HasPrefix(line[0], cobra.ShellCompRequestCmd) {
		c.completeFlagValues(cmd)
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { cmd.Print(c.help()) })
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		p.reports = c.shared&repairFlags != 0
		return flagError(cmd, err)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case p.wantsVersion:
			return runVersion(cmd.Context(), p, nil)
		case !cmd.HasParent() && len(args) > 0:
			return unknownCommand(args[0])
		}
		p.reports = c.shared&repairFlags != 0
		if c.args == "" && len(args) > 0 {
			return fmt.Errorf("%s takes no arguments, but was given %q", c.name, args[0])
		}
		return run(cmd.Context(), p, args)
	}
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}
