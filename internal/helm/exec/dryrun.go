package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/helm/release"
)

// DryRun is what a dry run of the user's command showed. Only Helm can tell
// what a chart renders to, with its values, lookups and plugins.
type DryRun struct {
	// Rendered says that Helm got as far as the post-renderer, which was given Stream.
	Rendered bool   `json:"-"`
	Stream   []byte `json:"-"`
	// Name and Hooks are the release's.
	Name  string
	Hooks []release.Hook
	// Failure is Helm's, if it failed.
	Failure *QuietError `json:"-"`
}

// DryRun runs an install or upgrade as a dry run, out of the user's sight, with
// the user's post-renderer and then ours.
func (h *Helm) DryRun(ctx context.Context, line Line, ours Filter) (*DryRun, error) {
	r := &DryRun{}
	keep := func(stream []byte) ([]byte, error) {
		r.Rendered, r.Stream = true, stream
		return ours(stream)
	}
	var output []byte
	err := h.PostRendered(ctx, line, keep, func(line Line) (err error) {
		output, err = h.PlainDryRun(ctx, line)
		return err
	})
	if errors.As(err, &r.Failure) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	// Helm and its plugins may print lines of their own first.
	for _, text := range slices.Backward(bytes.Split(output, []byte("\n"))) {
		if r.Rendered && json.Unmarshal(text, r) == nil {
			return r, nil
		}
	}
	return nil, errors.New("helm's dry run did not show the release")
}

// PlainDryRun is a dry run with no post-renderer of ours. It returns the release, as JSON.
func (h *Helm) PlainDryRun(ctx context.Context, line Line) ([]byte, error) {
	if !line.IsDryRun() {
		mode := Flag("dry-run", "server")
		if !h.AtLeast(3, 13) {
			mode = Flag("dry-run", "true")
		}
		line = line.Without("dry-run").With(mode)
	}
	return h.Ask(ctx, line.Without("output").With(Flag("output", "json")).Words()...)
}

// FailedToRender reports whether the templates themselves failed.
func (r *DryRun) FailedToRender() bool { return !r.Rendered && !r.FailedToMerge() }

// FailedToMerge reports whether Helm 4 could not prepare the stream for a
// post-renderer, a step that it skips when there is none.
func (r *DryRun) FailedToMerge() bool {
	return r.Failure != nil && !r.Rendered && bytes.Contains(r.Failure.Stderr, []byte("error merging manifests"))
}
