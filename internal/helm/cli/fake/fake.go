// Package fake is a Helm for tests. It runs no program, and notes what it is asked.
package fake

import (
	"cmp"
	"context"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/helm/diagnose"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// Helm renders Stream, and in a real run Again if that is set, as a chart with a random value would.
type Helm struct {
	Command       action.Action
	Stream, Again string

	// Calls names the methods that were called, and Applied is what a real run got of its post-renderer.
	Calls   []string
	Applied string
}

// Action is that of cli.Helm.
func (h *Helm) Action() action.Action { return h.Command }

// Render is that of cli.Helm.
func (h *Helm) Render(context.Context, cli.Setting) (*action.Rendered, error) {
	h.Calls = append(h.Calls, "render")
	return &action.Rendered{Stream: h.Stream}, nil
}

// Prepare is that of cli.Helm.
func (*Helm) Prepare(context.Context, *action.Rendered, action.Repairs) (bool, error) {
	return false, nil
}

// Preview is that of cli.Helm.
func (h *Helm) Preview(_ context.Context, repair exec.Filter) (release.Content, error) {
	h.Calls = append(h.Calls, "preview")
	stream, err := repair([]byte(h.Stream))
	return release.Content{Manifest: string(stream)}, err
}

// Run is that of cli.Helm.
func (h *Helm) Run(_ context.Context, repair exec.Filter) error {
	if h.Calls = append(h.Calls, "run"); repair == nil {
		return nil
	}
	stream, err := repair([]byte(cmp.Or(h.Again, h.Stream)))
	h.Applied = string(stream)
	return err
}

// Diagnose is that of cli.Helm.
func (*Helm) Diagnose(context.Context, string) *diagnose.Diagnosis { return nil }

// Advise is that of cli.Helm.
func (*Helm) Advise(context.Context, *action.Rendered, []*change.Change, bool) (*engine.Result, error) {
	return &engine.Result{}, nil
}

// Via is that of cli.Helm.
func (*Helm) Via([]byte) error { return nil }
