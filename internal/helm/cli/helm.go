// Package cli is the user's Helm command behind one interface. All that differs between Helm 3 and
// Helm 4, in flags, hooks, crds/ and re-encoding, is here.
package cli

import (
	"context"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/rules"
)

// Helm is one command of the user's. Its methods are called in this order, but for Via.
type Helm interface {
	Explainer
	// Action says what the command does. A name that Helm makes up is known once it has rendered.
	Action() action.Action
	// Render has Helm render the chart in a dry run. It returns nil for a command that renders none.
	Render(context.Context, Setting) (*action.Rendered, error)
	// Prepare gets ready to make some repairs. again says that it has learnt more of the chart, so that a new plan is needed.
	Prepare(context.Context, *action.Rendered, action.Repairs) (again bool, err error)
	// Preview runs the repaired command as a dry run, out of sight, and returns what it would store.
	Preview(ctx context.Context, repair exec.Filter) (release.Content, error)
	// Run runs the repaired command for the user.
	Run(ctx context.Context, repair exec.Filter) error

	// Via has later runs reach the cluster through a kubeconfig, or as the user said for nil.
	Via(kubeconfig []byte) error
}

// Setting is what a chart is rendered for.
type Setting struct {
	Target                             *capabilities.Target
	Options                            rules.Options
	Namespace                          string
	KeepKubeVersion, IgnoreKubeVersion bool
	// Upgrading says that the release exists.
	Upgrading bool
	// MayInstallCRDs allows Rendered.OnlyCRDs.
	MayInstallCRDs bool
	// Show has Helm's dry runs find some resources in discovery.
	Show func(cluster.Coming) error
	// Ahead is told what is known of an upgrade's chart while Helm is still at work. It must not block.
	Ahead func(*action.Rendered)
}

// New asks the user's Helm which it is, and has it fetch the chart. It needs no cluster.
func New(ctx context.Context, program *exec.Helm, line exec.Line) (Helm, error) {
	c := &command{program: program, line: line, direct: line}
	if err := program.ReadVersion(ctx); err != nil {
		return nil, err
	}
	if c.rendersChart() {
		var err error
		if c.chart, err = chartcopy.Fetch(ctx, program, line); err != nil {
			return nil, err
		}
		c.chart.Load()
	}
	if program.Major >= 4 {
		return &helm4{command: c}, nil
	}
	return &helm3{command: c}, nil
}

// command is what both Helms share.
type command struct {
	program *exec.Helm
	// line is the user's, as adjusted so far, and direct that with the user's own way to the cluster.
	line, direct exec.Line
	goDirect     func()
	chart        *chartcopy.Copy

	Setting
	// dry is the dry run that the chart was rendered in, and repairs are those of the last Prepare.
	dry     *exec.DryRun
	repairs action.Repairs
	// installsCRDs says that the next run is to go only as far as crds/.
	installsCRDs, knowsHidden bool
	// awaitsCRDs says that the chart was rendered as if crds/ were installed.
	awaitsCRDs bool
}

func (c *command) rendersChart() bool {
	return c.line.Command == "install" || c.line.Command == "upgrade"
}

func (c *command) Via(kubeconfig []byte) (err error) {
	if c.goDirect != nil {
		c.goDirect()
	}
	if c.line, c.goDirect = c.direct, nil; kubeconfig != nil {
		c.line, c.goDirect, err = c.program.UseKubeconfig(c.direct, kubeconfig)
	}
	return err
}

func (c *command) Run(ctx context.Context, repair exec.Filter) error {
	if c.installsCRDs {
		return c.installCRDs(ctx)
	}
	return c.repaired(ctx, c.line, repair, func(line exec.Line) error { return c.program.Show(ctx, line.Words()) })
}

func (c *command) Preview(ctx context.Context, repair exec.Filter) (content release.Content, err error) {
	err = c.repaired(ctx, c.chart.Fetched(c.line), repair, func(line exec.Line) error {
		dry, err := c.program.PlainDryRun(ctx, line)
		content = release.Content{Manifest: dry.Manifest, Hooks: dry.Hooks}
		return err
	})
	return content, err
}

// repaired calls run with a line that has all the repairs.
func (c *command) repaired(ctx context.Context, line exec.Line, repair exec.Filter, run func(exec.Line) error) (err error) {
	if c.chart != nil {
		if line, err = c.chart.Edited(line, c.repairs); err != nil {
			return err
		}
	}
	if !c.repairs.Stream {
		return run(line)
	}
	return c.program.PostRendered(ctx, line, repair, run)
}
