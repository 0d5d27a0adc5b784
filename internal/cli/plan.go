package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/apply"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/wrapper"
)

// planFlags are the flags that only plan has.
type planFlags struct {
	output string
	diff   bool
}

func planFormats() []string { return []string{outputText, outputJSON, outputMarkdown} }

func planCommand() command {
	return command{
		name:    "plan",
		args:    "ARGS...",
		summary: "show what a Helm command would change, and write nothing",
		doc: `Show what 'chartshim helm' would do with an install, an upgrade, a rollback or an
uninstall: each object that changes, each repair, and whatever would stop the run.
All arguments from the name of that command on are Helm's own.

The exit code is 0 if the run would go through, and 1 if it would stop.`,
		examples: `chartshim plan upgrade web ./chart --namespace prod

# With the fields that change, as a comment for a pull request.
chartshim plan --diff --output markdown upgrade --install web ./chart`,
		words:   wrapper.Plannable,
		formats: planFormats,
		shared:  allFlags,
		shows:   []string{"config", "enable", "disable", "accept"},
		setup: func(flags *pflag.FlagSet) action {
			var f planFlags
			flags.SetInterspersed(false)
			flags.BoolVar(&f.diff, "diff", false, "also show the fields that change, without the values of Secrets and env")
			flags.StringVarP(&f.output, "output", "o", outputText, "print the plan in this `FORMAT`: text, json or markdown")
			flags.VisitAll(giveVariable)
			return func(ctx context.Context, p *process, args []string) error {
				if err := p.readVariables(flags, func(name string) bool { return flags.Changed(name) || p.flags.declares(name) }); err != nil {
					return err
				}
				if err := checkFormat(f.output, planFormats()); err != nil {
					return err
				}
				return f.run(ctx, p, args)
			}
		},
	}
}

func (f *planFlags) run(ctx context.Context, p *process, args []string) error {
	var helmSaid strings.Builder
	meter := p.newProgress()
	p.dryRun, p.report.Changes = true, []report.Change{}
	err := wrapper.Plan(ctx, args, exec.Process{Environ: p.environ, Stdin: p.stdin, Stdout: io.Discard, Stderr: &helmSaid}, func() (wrapper.Settings, error) {
		s, settings, err := p.wrapperSettings()
		settings.Progress = meter.step
		settings.Planned = func(made *plan.Plan) { p.report.Changes = append(p.report.Changes, made.Outline(f.diff)...) }
		settings.Report = func(target *capabilities.Target, result *engine.Result) error {
			meter.clear()
			s.keep(target, result)
			return s.conclude()
		}
		return settings, err
	})
	meter.clear()
	summary := "Plan: " + report.Counts(p.report.Changes) + "."
	exit, isStop := errors.AsType[*exitError](err)
	switch _, fromHelm := errors.AsType[*exec.ExitError](err); {
	case fromHelm:
		err = errors.New(strings.TrimSpace(helmSaid.String()))
		fallthrough
	case errors.Is(err, apply.ErrRejected):
		p.printError(err)
		if f.output != outputText { // which may be published, and Helm's words can hold any of the user's values
			err = errors.New("the command would fail, for a reason that is printed on stderr")
		}
		p.report.Errors, summary = append(p.report.Errors, report.ErrorFrom(err)), "Plan: the command would fail."
	case isStop:
		summary += " The run would stop."
	case err != nil:
		return err
	}
	output := p.report.PlanText(p.release.ReleaseNamespace, summary, p.colour(p.stdout))
	switch f.output {
	case outputJSON:
		output = p.report.JSON()
	case outputMarkdown:
		output = p.report.PlanMarkdown(p.release.ReleaseNamespace, summary)
	}
	if failure := errors.Join(p.write(output), p.saveReport()); failure != nil || err == nil {
		return failure
	}
	if isStop {
		return exit
	}
	return &exitError{code: exitFindings}
}
