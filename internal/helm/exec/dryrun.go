package exec

import (
	"bytes"
	"cmp"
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
	"github.com/chartshim/chartshim/internal/manifest"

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
	// Config holds the values that the user gave, those that Helm reuses too.
	Config json.RawMessage
	// Failure is Helm's, if it failed.
	Failure *QuietError `json:"-"`
}

// DryRun runs an install or upgrade as a dry run, out of the user's sight, with
// the user's post-renderer and then ours.
func (h *Helm) DryRun(ctx context.Context, line Line, ours Filter) (*DryRun, error) {
	if h.Getenv("GOGC") == "" { // this run holds less than the real one, so it can collect less often
		defer func(environ []string) { h.Environ = environ }(h.Environ)
		h.setenv("GOGC", "200")
	}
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
	if !r.Rendered || !readRelease(output, r) {
		return nil, errors.New("helm's dry run did not show the release")
	}
	return r, nil
}

// readRelease passes over the lines that Helm and its plugins may print first.
func readRelease[Release DryRun | release.Content](output []byte, into *Release) bool {
	for _, text := range slices.Backward(bytes.Split(output, []byte("\n"))) {
		if json.Unmarshal(text, into) == nil {
			return true
		}
	}
	return false
}

// ReadContent returns the manifest and the hooks of a release that Helm printed as JSON.
func ReadContent(output []byte) (content release.Content) {
	readRelease(output, &content)
	return content
}

// PlainManifests returns the objects and hooks of a PlainDryRun, as one stream.
func (h *Helm) PlainManifests(ctx context.Context, line Line) ([]byte, error) {
	output, err := h.PlainDryRun(ctx, line.Without("hide-secret"))
	content := ReadContent(output)
	stream := []byte(content.Manifest)
	for _, hook := range content.Hooks {
		stream = fmt.Appendf(stream, "---\n%s\n", strings.TrimSuffix(hook.Manifest, "\n"))
	}
	return stream, err
}

// RenderOffline renders the chart of a dry run again, with its name and values, and no cluster.
func (h *Helm) RenderOffline(ctx context.Context, line Line, dry *DryRun, isUpgrade bool, flags ...Argument) ([]byte, error) {
	values, err := h.TempFile("values.json", dry.Config)
	if err != nil {
		return nil, err
	}
	template := Line{Command: "template", arguments: line.Only("namespace kubeconfig kube-context skip-schema-validation enable-dns")}
	// Files, since what it prints lacks the last document's blank lines.
	folder, err := h.TempDir()
	if err != nil {
		return nil, err
	}
	if _, err := h.Ask(ctx, template.With(flags...).With(Flag("values", values), Flag("is-upgrade", strconv.FormatBool(isUpgrade)),
		Flag("output-dir", folder), Operand(cmp.Or(dry.Name, "release-name")), Operand(line.Chart())).Words()...); err != nil {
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

// PlainDryRun is a dry run with no post-renderer of ours. It returns the release, as JSON.
func (h *Helm) PlainDryRun(ctx context.Context, line Line) ([]byte, error) {
	return h.Ask(ctx, h.AsDryRun(line).Without("output").With(Flag("output", "json")).Words()...)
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
