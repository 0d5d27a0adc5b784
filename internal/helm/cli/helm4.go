package cli

import (
	"context"
	"errors"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/gated"
)

// helm4 gives a post-renderer the hooks too, but encodes all anew on the way there. Most
// runs need none, so the text is asked for as it is written, and as it is encoded only if need be.
type helm4 struct {
	*command
	// plain is the dry run with no post-renderer, once that has been tried.
	plain                       *exec.DryRun
	knowsEncoded, knowsOriginal bool
}

func (h *helm4) Render(ctx context.Context, setting Setting) (*action.Rendered, error) {
	if !h.rendersChart() {
		return nil, nil
	}
	h.plain = nil
	rendered, err := h.render(ctx, setting, h.firstDryRun)
	if err != nil {
		return nil, err
	}
	h.knowsEncoded, h.knowsOriginal = h.dry != h.plain, h.dry == h.plain
	if rendered.Reencodes = !h.dry.FailedToMerge(); h.knowsOriginal {
		rendered.Original = rendered.Stream
	} else if !rendered.Reencodes {
		if rendered.PostRendered {
			return nil, h.dry.Failure
		}
		stream, err := h.renderOriginal(ctx)
		if err != nil {
			return nil, err
		}
		if h.plain.Failure == nil {
			h.dry = h.plain
		}
		rendered.NoPostRenderer, rendered.Stream, rendered.Refused = true, string(stream), h.dry.Failure != nil
	}
	if err = h.complete(ctx, rendered); err == nil && h.hasCRDHooks(rendered) {
		rendered.CRDHooks, err = h.crdHooks([]byte(rendered.Stream), "crd-install")
	}
	return rendered, err
}

// firstDryRun needs a post-renderer for a chart that the cluster does not take as it is, and to see crd-install hooks.
// gated-object has to know from the start whether there can be one.
func (h *helm4) firstDryRun(ctx context.Context, line exec.Line) (*exec.DryRun, error) {
	if h.plain == nil && line.Value("post-renderer", "") == "" && !line.On("dependency-update") &&
		!h.chart.HasCRDHooks() && len(gated.GoneAPIs(h.chart.Templates(), h.Target)) == 0 {
		if err := h.tryPlain(ctx); err != nil || h.plain.Failure == nil {
			return h.plain, err
		}
	}
	return h.program.DryRun(ctx, line, withhold)
}

func (h *helm4) Prepare(ctx context.Context, rendered *action.Rendered, repairs action.Repairs) (again bool, err error) {
	switch again = h.prepare(ctx, rendered, repairs); {
	case rendered == nil || !rendered.Reencodes:
	case repairs.Stream && !h.knowsEncoded:
		h.knowsEncoded = true
		return true, h.encode(ctx, rendered)
	case repairs.Original && !h.knowsOriginal:
		h.knowsOriginal = true
		original, err := h.renderOriginal(ctx)
		if _, failed := errors.AsType[*exec.QuietError](err); failed {
			return again, nil // the plan stops at what it cannot restore
		}
		rendered.Original = string(original)
		return true, err
	}
	return again, nil
}

// encode replaces the stream with the one that a post-renderer is given.
func (h *helm4) encode(ctx context.Context, rendered *action.Rendered) error {
	dry, err := h.program.DryRun(ctx, h.chart.Fetched(h.line), func([]byte) ([]byte, error) { return nil, exec.ErrEnough })
	switch {
	case err != nil:
		return err
	case dry.FailedToMerge():
		rendered.Reencodes, rendered.NoPostRenderer = false, true
	case !dry.Rendered:
		return dry.Failure
	default:
		rendered.Stream = string(dry.Stream)
	}
	return nil
}

func (h *helm4) tryPlain(ctx context.Context) (err error) {
	h.plain, err = h.program.DryRunAsWritten(ctx, h.chart.Fetched(h.line))
	return err
}

// renderOriginal renders the chart with no post-renderer.
func (h *helm4) renderOriginal(ctx context.Context) ([]byte, error) {
	if h.plain == nil {
		if err := h.tryPlain(ctx); err != nil {
			return nil, err
		}
	}
	if h.plain.Failure == nil {
		return h.plain.Stream, nil
	}
	// The cluster does not take the chart as it is, so it is rendered without one.
	return h.program.RenderOffline(ctx, h.chart.Fetched(h.line), h.dry.Config, h.Upgrading, CapabilityFlags(h.Target, h.KeepKubeVersion)...)
}
