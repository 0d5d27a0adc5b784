// Package report tells what a run found, to people and to programs. Whatever
// came from a manifest is escaped for the place where it is written.
package report

import (
	"errors"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Report is all that a run has to tell.
type Report struct {
	// KubeVersion is the target's, or empty where the run ended before it had one.
	KubeVersion string
	Findings    []Finding
	// Advice and Patches have the shape of findings, but are no faults.
	Advice, Patches []Finding
	Warnings        []string
	Errors          []Error
	// Releases is nil but for a scan.
	Releases []Release
	// Changes is nil but for a run that has a plan.
	Changes []Change

	warned map[string]bool
}

// Finding is a rule's finding with its place.
type Finding struct {
	engine.Finding
	// File is the file that Line counts in. Where it is empty, that is the stream.
	File string `json:"file,omitempty"`
	InRelease
	// Written says that --fix wrote the repair to File, or to the release's record.
	Written bool `json:"written,omitempty"`
	// Accepted says that the user knows of it, so it fails no run.
	Accepted bool `json:"accepted,omitempty"`
}

// InRelease is the Helm release that an object belongs to, where a report can cover several.
type InRelease struct {
	Release          string `json:"release,omitempty"`
	ReleaseNamespace string `json:"releaseNamespace,omitempty"`
	// Overlay is the file of the overlay that the release was built in, if any.
	Overlay string `json:"overlay,omitempty"`
}

// label is what a person reads of it, as in "prod/web in eu/kustomization.yaml".
func (r InRelease) label() string {
	label := r.Release
	if r.ReleaseNamespace != "" {
		label = r.ReleaseNamespace + "/" + label
	}
	if r.Overlay != "" {
		label += " in " + r.Overlay
	}
	return label
}

// Add keeps a finding, a piece of advice or an applied patch, each in its own list.
func (r *Report) Add(f Finding) {
	switch f.Outcome {
	case engine.Advised:
		r.Advice = append(r.Advice, f)
	case engine.Patched:
		r.Patches = append(r.Patches, f)
	case engine.Fixed, engine.Lossy, engine.Unfixed:
		r.Findings = append(r.Findings, f)
	}
}

// Told returns the findings, then the patches, then the advice.
func (r *Report) Told() []Finding { return slices.Concat(r.Findings, r.Patches, r.Advice) }

// Error is why a run, or its work on one file, failed. File and Line may be unknown.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// ErrorFrom keeps the place of an error in a file.
func ErrorFrom(err error) Error {
	// A wrapped error has more to say than the one inside it.
	if located, ok := errors.AsType[*manifest.Error](err); ok && located.Error() == err.Error() {
		return Error{File: located.File, Line: located.Line, Message: located.Cause}
	}
	return Error{Message: err.Error()}
}

// Warn adds a warning, unless it is there already, and reports whether it did.
func (r *Report) Warn(warning string) bool {
	if r.warned[warning] {
		return false
	}
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	r.warned[warning] = true
	r.Warnings = append(r.Warnings, warning)
	return true
}

// Count returns how many findings have an outcome.
func (r *Report) Count(outcome engine.Outcome) int {
	count := 0
	for _, finding := range r.Findings {
		if finding.Outcome == outcome {
			count++
		}
	}
	return count
}
