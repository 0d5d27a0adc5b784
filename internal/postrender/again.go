package postrender

import (
	"bytes"
	"context"
	"os"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/plan"
)

// These have Helm render the chart again, with no post-renderer and no write, for what a post-renderer is not shown.

// again returns nil where that cannot be: an input of Helm's, such as `--values -`, may be used up.
func (h *Helm) again() (*exec.Helm, exec.Line) {
	line := h.line.Without("post-renderer post-renderer-args dependency-update output-dir show-only hide-secret")
	if h.executable == "" || line.ReadsOnce("values set-file ca-file cert-file key-file keyring") {
		return nil, line
	}
	program, _ := exec.Find(exec.Process{Environ: append(os.Environ(), "HELM_BIN="+h.executable)}) // it is running
	if h.major >= 4 {                                                                              // whose minor release makes no difference here
		program.Major = h.major
	}
	return program, line
}

// original returns the stream as its templates wrote it, or nil.
func (h *Helm) original(ctx context.Context) []byte {
	program, line := h.again()
	if program == nil {
		return nil
	}
	if line.Command == "template" {
		printed, _ := program.Ask(ctx, line.Words()...) // then nothing is known
		return printed[max(bytes.Index(printed, []byte("---\n")), 0):]
	}
	dry, _ := program.DryRunAsWritten(ctx, line)
	return dry.Stream
}

// learn adds to a plan's input what it lacks of the chart, and reports whether that worked.
func (h *Helm) learn(ctx context.Context, in *plan.Input, lacking *plan.Plan) bool {
	return h.renderAgain(ctx, in, lacking, func(helm cli.Helm, rendered *action.Rendered) error {
		if _, err := helm.Prepare(ctx, rendered, action.Repairs{Original: lacking.MayBeDamaged, StoredAPIs: lacking.Repairs.StoredAPIs}); err != nil {
			return err
		}
		in.Chart.Original, in.Chart.Hidden, in.Chart.Hooks = rendered.Original, rendered.Hidden, rendered.Hooks
		in.Chart.CRDs, in.Chart.Version = rendered.CRDs, rendered.Version
		for _, hook := range rendered.Hooks {
			in.Chart.FixedHooks = append(in.Chart.FixedHooks, hook.Manifest)
		}
		return nil
	})
}

// advise adds the advice on values to a plan.
func (h *Helm) advise(ctx context.Context, in *plan.Input, p *plan.Plan) {
	if !h.renderAgain(ctx, in, p, func(helm cli.Helm, _ *action.Rendered) error {
		advised, err := helm.Advise(ctx, in.Chart, p.Changes, true)
		if err == nil {
			p.Add(advised)
		}
		return err
	}) {
		p.Warnings = append(p.Warnings, "the values were not checked, since Helm could not render the chart again; `chartshim helm` checks them")
	}
}

// renderAgain calls use after a dry run of Helm's command, and reports whether both worked.
func (h *Helm) renderAgain(ctx context.Context, in *plan.Input, p *plan.Plan, use func(cli.Helm, *action.Rendered) error) bool {
	program, line := h.again()
	if program == nil {
		return false
	}
	defer program.Close()
	if line.Command == "template" {
		line = cli.AsUpgrade(line)
	}
	helm, err := cli.New(ctx, program, line)
	if err != nil {
		return false
	}
	rendered, err := helm.Render(ctx, cli.Setting{
		Target: in.Target, Options: in.Options, Namespace: in.Release.Namespace, KeepKubeVersion: true,
		Upgrading: p.Action.Operation == action.Upgrade, Ahead: func(*action.Rendered) {},
	})
	return err == nil && use(helm, rendered) == nil
}
