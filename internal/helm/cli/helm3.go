package cli

import (
	"context"
	"slices"
	"time"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/chartcopy"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
)

// helm3 gives a post-renderer the text as it is, but none of the hooks.
type helm3 struct {
	*command
	// reached are the repairs of hooks that have been seen to work.
	reached []action.FileRepair
}

func (h *helm3) Render(ctx context.Context, setting Setting) (*action.Rendered, error) {
	if !h.rendersChart() {
		return nil, nil
	}
	rendered, err := h.render(ctx, setting, func(stream []byte) ([]byte, error) {
		if setting.Upgrading { // Helm has yet to print the hooks
			name, _ := h.chart.Title()
			setting.Ahead(&action.Rendered{Chart: name, Stream: string(stream)})
		}
		return withhold(stream)
	})
	if err != nil {
		return nil, err
	}
	rendered.Hooks = h.dry.Hooks
	if err = h.complete(ctx, rendered); err == nil && h.hasCRDHooks(rendered) {
		rendered.CRDHooks, err = h.showCRDHooks(ctx)
	}
	return rendered, err
}

// showCRDHooks renders a copy of the chart, since Helm skips a crd-install hook.
func (h *helm3) showCRDHooks(ctx context.Context) (string, error) {
	line, err := h.chart.ShowingCRDHooks(h.chart.Fetched(h.line))
	if err != nil {
		return "", err
	}
	shown, err := h.program.DryRun(ctx, line, withhold)
	if err != nil {
		return "", err
	}
	return h.crdHooks(shown.Manifests(), chartcopy.ShownCRDHook)
}

func (h *helm3) Prepare(ctx context.Context, rendered *action.Rendered, repairs action.Repairs) (again bool, err error) {
	if again = h.prepare(ctx, rendered, repairs); slices.Equal(repairs.Hooks, h.reached) {
		return again, nil
	}
	h.reached, err = h.reachHooks(ctx, slices.Clone(repairs.Hooks))
	for _, hook := range repairs.Hooks {
		if !slices.Contains(h.reached, hook) {
			again, rendered.FixedHooks = true, append(rendered.FixedHooks, hook.Old)
		}
	}
	return again, err
}

// reachHooks returns those of some repairs that a copy of the chart can make.
func (h *helm3) reachHooks(ctx context.Context, repairs []action.FileRepair) ([]action.FileRepair, error) {
	// So that a hook with the time in it cannot render the same by luck.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	if ok, err := h.tryHooks(ctx, repairs); ok || err != nil {
		return repairs, err
	}
	again, err := h.program.DryRun(ctx, h.chart.Fetched(h.line), withhold)
	if err != nil {
		return nil, err
	}
	steady := slices.DeleteFunc(repairs, func(repair action.FileRepair) bool { return !isRendered(repair, again) })
	if ok, err := h.tryHooks(ctx, steady); !ok {
		return nil, err
	}
	return steady, nil
}

func (h *helm3) tryHooks(ctx context.Context, repairs []action.FileRepair) (bool, error) {
	if len(repairs) == 0 {
		return true, nil
	}
	line, err := h.chart.Edited(h.chart.Fetched(h.line), action.Repairs{Hooks: repairs})
	if err != nil {
		return false, err
	}
	dry, err := h.program.DryRun(ctx, line, withhold)
	return err == nil && dry.Failure == nil && !slices.ContainsFunc(repairs, func(repair action.FileRepair) bool { return isRendered(repair, dry) }), err
}

// isRendered reports whether a dry run has a hook as it is before a repair.
func isRendered(repair action.FileRepair, dry *exec.DryRun) bool {
	return slices.ContainsFunc(dry.Hooks, func(hook release.Hook) bool { return hook.Manifest == repair.Old })
}
