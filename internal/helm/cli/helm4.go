package cli

import (
	"context"
	"errors"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
)

// helm4 gives a post-renderer the hooks too, but encodes all anew on the way there.
type helm4 struct {
	*command
	knowsOriginal bool
}

func (h *helm4) Render(ctx context.Context, setting Setting) (*action.Rendered, error) {
	if !h.rendersChart() {
		return nil, nil
	}
	rendered, err := h.render(ctx, setting, func(stream []byte) ([]byte, error) {
		// All that is still to come is the values.
		if setting.Upgrading && !h.line.On("dependency-update") && !h.chart.HasSubchartCRDs() && len(gated.GoneAPIs(h.chart.Templates(), setting.Target)) == 0 {
			return nil, exec.ErrEnough
		}
		return withhold(stream)
	})
	if err != nil {
		return nil, err
	}
	rendered.BlockHeaders = blockHeaders(h.chart.Templates())
	if rendered.Reencodes = !h.dry.FailedToMerge(); !rendered.Reencodes {
		failure := h.dry.Failure
		if rendered.PostRendered {
			return nil, failure
		}
		stream, err := h.renderOriginal(ctx)
		if err != nil {
			return nil, err
		}
		rendered.NoPostRenderer, rendered.Stream, rendered.Refused = true, string(stream), h.dry.Failure != nil
	}
	if err = h.complete(ctx, rendered); err == nil && h.hasCRDHooks(rendered) {
		rendered.CRDHooks, err = h.crdHooks([]byte(rendered.Stream), "crd-install")
	}
	return rendered, err
}

func (h *helm4) Prepare(ctx context.Context, rendered *action.Rendered, repairs action.Repairs) (again bool, err error) {
	if again = h.prepare(ctx, rendered, repairs); !repairs.Original || h.knowsOriginal || rendered == nil || !rendered.Reencodes {
		return again, nil
	}
	h.knowsOriginal = true
	original, err := h.renderOriginal(ctx)
	if _, failed := errors.AsType[*exec.QuietError](err); failed {
		return again, nil // the plan stops at what it cannot restore
	}
	rendered.Original = string(original)
	return true, err
}

// Run has crds/ installed first where the plan counts on them, since Helm 4.2 renders without waiting for them.
func (h *helm4) Run(ctx context.Context, repair exec.Filter) error {
	if h.awaitsCRDs && !h.installsCRDs {
		if err := h.installCRDs(ctx); err != nil {
			return err
		}
	}
	return h.command.Run(ctx, repair)
}

// renderOriginal renders the chart with no post-renderer.
func (h *helm4) renderOriginal(ctx context.Context) ([]byte, error) {
	line := h.chart.Fetched(h.line)
	dry, err := h.program.DryRunAsWritten(ctx, line)
	switch {
	case err != nil:
		return nil, err
	case dry.Failure != nil: // the cluster does not take the chart as it is, so it is rendered without one
		return h.program.RenderOffline(ctx, line, h.values(ctx), h.Upgrading, CapabilityFlags(h.Target, h.KeepKubeVersion)...)
	case h.dry.FailedToMerge():
		h.dry = dry
	}
	return dry.Stream, nil
}
