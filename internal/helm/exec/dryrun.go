package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/manifest"
)

// DryRun is what a dry run of the user's command showed. Only Helm can tell
// what a chart renders to, with its values, lookups and plugins.
type DryRun struct {
	// Rendered says that Helm got as far as the post-renderer, which was given Stream.
	Rendered bool   `json:"-"`
	Stream   []byte `json:"-"`
	// These are the release's, where Helm got as far as printing it.
	Name, Manifest string
	Version        int
	Hooks          []release.Hook
	// Config holds the values that the user gave, those that Helm reuses too.
	Config json.RawMessage
	// Failure is Helm's, if it failed.
	Failure *QuietError `json:"-"`
}

// ErrEnough is for a post-renderer to end a dry run with, where the stream is all that is needed.
var ErrEnough = errors.New("the stream is all that is needed")

// DryRun runs an install or upgrade as a dry run, out of the user's sight, with
// the user's post-renderer and then ours.
func (h *Helm) DryRun(ctx context.Context, line Line, ours Filter) (*DryRun, error) {
	var stream []byte
	r, rendered := &DryRun{}, false
	keep := func(given []byte) ([]byte, error) {
		rendered, stream = true, given
		return ours(given)
	}
	err := h.PostRendered(ctx, line, keep, func(line Line) (err error) {
		r, err = h.PlainDryRun(ctx, line)
		return err
	})
	r.Rendered, r.Stream = rendered, stream
	switch {
	case errors.Is(err, ErrEnough), errors.As(err, &r.Failure):
	case err != nil:
		return nil, err
	case !rendered:
		return nil, errors.New("helm's dry run did not call its post-renderer")
	}
	return r, nil
}

// DryRunAsWritten is a dry run with no post-renderer at all, whose Stream has the hooks too.
// It skips Helm's validation, which can take twice as long as all the rest.
func (h *Helm) DryRunAsWritten(ctx context.Context, line Line) (*DryRun, error) {
	const skip = "disable-openapi-validation"
	r, err := h.PlainDryRun(ctx, line.Without("hide-secret post-renderer post-renderer-args "+skip).With(Flag(skip, "true")))
	if errors.As(err, &r.Failure) {
		return r, nil
	}
	r.Rendered, r.Stream, r.Hooks = err == nil, r.Manifests(), nil
	return r, err
}

// PlainDryRun is a dry run with no post-renderer of ours. Its result is never nil.
func (h *Helm) PlainDryRun(ctx context.Context, line Line) (*DryRun, error) {
	r := &DryRun{}
	output, err := h.Ask(ctx, h.AsDryRun(line).Without("output").With(Flag("output", "json")).Words()...)
	if err != nil {
		return r, err
	}
	// Helm and its plugins may print other lines first.
	for _, text := range slices.Backward(bytes.Split(output, []byte("\n"))) {
		if json.Unmarshal(text, r) == nil {
			return r, nil
		}
	}
	return r, errors.New("helm's dry run did not show the release")
}

// Manifests returns the release's objects and hooks, as one stream.
func (r *DryRun) Manifests() []byte {
	stream := []byte(r.Manifest)
	for _, hook := range r.Hooks {
		stream = fmt.Appendf(stream, "---\n# Source: %s\n%s\n", hook.Path, strings.TrimSuffix(hook.Manifest, "\n"))
	}
	return stream
}

// RenderOffline renders a line's chart with no cluster. Where values is nil, those of the line count.
func (h *Helm) RenderOffline(ctx context.Context, line Line, values []byte, isUpgrade bool, flags ...Argument) ([]byte, error) {
	template := Line{Command: "template", arguments: line.Only("namespace kubeconfig kube-context skip-schema-validation enable-dns")}
	if values == nil {
		template = template.With(line.Only(valuesFlags)...)
	} else {
		file, err := h.TempFile("values.json", values)
		if err != nil {
			return nil, err
		}
		template = template.With(Flag("values", file))
	}
	operands := append([]string{"release-name"}, line.Operands()...)
	// Files, since what it prints lacks the last document's blank lines.
	folder, err := h.TempDir()
	if err != nil {
		return nil, err
	}
	if _, err := h.Ask(ctx, template.With(flags...).With(Flag("is-upgrade", strconv.FormatBool(isUpgrade)),
		Flag("output-dir", folder), Operand(operands[len(operands)-2]), Operand(line.Chart())).Words()...); err != nil {
		return nil, err
	}
	var stream []byte
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		stream = append(stream, withHooksAsApplied(text)...)
		return err
	})
	return stream, err
}

// withHooksAsApplied drops the blank line that Helm writes after a hook, but does not apply with it.
func withHooksAsApplied(file []byte) []byte {
	stream, err := manifest.Split("", file, manifest.Limits{})
	if err != nil {
		return file // its reader tells of that
	}
	var texts []byte
	for _, document := range stream.Documents {
		text := document.Text()
		if bytes.HasSuffix(text, []byte("\n\n")) {
			if draft, err := document.Skim(); err == nil && draft.Root.Get("metadata", "annotations", engine.HelmHookAnnotation) != nil {
				text = text[:len(text)-1]
			}
		}
		texts = fmt.Appendf(texts, "---\n%s", text)
	}
	return texts
}

// AsDryRun returns a line that writes nothing, and that asks the cluster unless it was a dry run already.
func (h *Helm) AsDryRun(line Line) Line {
	switch {
	case line.IsDryRun():
		return line
	case !h.AtLeast(3, 13):
		return line.Without("dry-run").With(Flag("dry-run", "true"))
	}
	return line.Without("dry-run").With(Flag("dry-run", "server"))
}

// FailedToRender reports whether the templates themselves failed.
func (r *DryRun) FailedToRender() bool { return !r.Rendered && !r.FailedToMerge() }

// FailedToMerge reports whether Helm 4 could not prepare the stream for a
// post-renderer, a step that it skips when there is none.
func (r *DryRun) FailedToMerge() bool {
	return r.Failure != nil && !r.Rendered && bytes.Contains(r.Failure.Stderr, []byte("error merging manifests"))
}
