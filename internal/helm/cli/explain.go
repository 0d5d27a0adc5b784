package cli

import (
	"context"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/diagnose"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/rules"
)

// Explainer tells what a command's values do to its chart, once Helm has tried to render that.
type Explainer interface {
	// Diagnose returns the cause of an error, or nil.
	Diagnose(ctx context.Context, message string) *diagnose.Diagnosis
	// Advise carries out unused-value, and unstable-value for the changes that a render makes.
	// thorough says that the advice is worth more time.
	Advise(ctx context.Context, rendered *action.Rendered, changes []*change.Change, thorough bool) (*engine.Result, error)
}

// NewExplainer is for `helm template`, whose chart chartshim has no other need of.
func NewExplainer(ctx context.Context, program *exec.Helm, line exec.Line, options rules.Options) (Explainer, error) {
	if err := program.ReadVersion(ctx); err != nil {
		return nil, err
	}
	chart, err := chartcopy.Fetch(ctx, program, line)
	return &command{program: program, line: line, chart: chart, Setting: Setting{Options: options, Upgrading: line.On("is-upgrade")}}, err
}

func (c *command) Diagnose(ctx context.Context, message string) *diagnose.Diagnosis {
	if c.chart == nil {
		return nil
	}
	line := c.chart.Fetched(c.line)
	local, _ := c.localValues()
	values, _ := local.Read(ctx, c.program.Major) // without them, less is explained
	found := diagnose.Explain(diagnose.Failure{
		Message: message, Chart: c.chart.Loaded(), Values: values.Given,
		ReuseValues: c.Upgrading && line.On("reuse-values") && !line.On("reset-values"),
		PassesOnReset: func() bool {
			if c.dry != nil && c.dry.Rendered { // this trial stops short of what failed
				return false
			}
			dry, err := c.program.DryRun(ctx, line.Without("reuse-values").With(exec.Flag("reset-then-reuse-values", "true")), withhold)
			return err == nil && dry.Rendered
		},
		Rendered: func() []byte {
			if c.Target == nil { // the line has these flags
				return c.program.RenderUnparsed(ctx, line, c.Upgrading)
			}
			return c.program.RenderUnparsed(ctx, line, c.Upgrading, CapabilityFlags(c.Target, c.KeepKubeVersion)...)
		},
	})
	if found != nil {
		found.Fix = c.keepingValues(found.Fix)
	}
	return found
}

// takesStoredUnasked is true of an upgrade with no values. Given any, Helm would drop the stored ones.
func (c *command) takesStoredUnasked() bool {
	return c.Upgrading && c.line.TakesStoredValues() && !c.line.On("reuse-values", "reset-then-reuse-values")
}

// keepingValues completes a fix that sets a value.
func (c *command) keepingValues(fix string) string {
	if c.takesStoredUnasked() && strings.Contains(fix, "pass --set") {
		fix += "; add --reset-then-reuse-values, or that makes Helm drop the release's other values"
	}
	return fix
}
