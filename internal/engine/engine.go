// Package engine runs rules over files of Kubernetes manifests. It owns the
// parsing, the memory and the writing back, and knows no rule by name.
package engine

import (
	"bytes"
	"errors"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Engine is a set of rules for one target. It is safe for concurrent use.
type Engine struct {
	// Rules run in this order, each Each before any Across.
	Rules  []Rule
	Target *capabilities.Target
	Limits manifest.Limits
	// CheckName, if set, refuses a name in a skip annotation that is no rule's.
	CheckName func(name string) error
}

// File is a stream of YAML or JSON documents.
type File struct {
	// Name is what errors and warnings call it.
	Name string
	Text []byte
	// Source, if set, is the chart template that all its objects came from.
	Source string
	// LinesAbove is how many lines come before it, where it was cut from a larger stream.
	LinesAbove int
	// ReadOnly, if set, leaves the file as it is, and words each repair as unfixed.
	ReadOnly Rewording
}

// placed counts an error's line from the top of the stream that the file was cut from.
func (f *File) placed(err error) error {
	located, ok := errors.AsType[*manifest.Error](err)
	if !ok || located.Line == 0 || f.LinesAbove == 0 {
		return err
	}
	moved := *located
	moved.Line += f.LinesAbove
	return &moved
}

// Result is what became of a file.
type Result struct {
	// Stream shares no memory with the file's text.
	Stream []byte
	// Findings are in the order of the file's objects.
	Findings []Finding
	// Warnings are about the run, not about a fault that a rule found.
	Warnings []string
}

// Run repairs files that are deployed together, and returns a result for each.
// An error names the line at fault, and never quotes a value.
func (e Engine) Run(policy Policy, files ...File) ([]Result, error) {
	if e.Target == nil {
		return nil, errors.New("no target was given")
	}
	r, err := newRun(e, policy, files)
	if err != nil {
		return nil, err
	}
	if err := r.inParallel((*document).repair); err != nil {
		return nil, err
	}
	if err := guard(r.repairAcross); err != nil {
		return nil, err
	}
	if !policy.MayEmpty {
		r.keepFromEmptying()
	}
	if err := r.inParallel((*document).finish); err != nil {
		return nil, err
	}
	results := make([]Result, len(files))
	for i := range r.files {
		results[i] = r.files[i].result()
	}
	return results, nil
}

// Repair is Run for one file.
func (e Engine) Repair(policy Policy, file File) (*Result, error) {
	results, err := e.Run(policy, file)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// file is a File on its way through the rules.
type file struct {
	File
	split     *manifest.Stream
	documents []document
}

func (f *file) result() Result {
	result := Result{Warnings: f.split.Warnings}
	count := 0
	for i := range f.documents {
		for _, o := range f.documents[i].objects {
			count += len(o.findings)
		}
	}
	if count > 0 {
		result.Findings = make([]Finding, 0, count)
	}
	for i := range f.documents {
		result.Warnings = append(result.Warnings, f.documents[i].warnings...)
		for _, o := range f.documents[i].objects {
			result.Findings = append(result.Findings, o.findings...)
		}
	}
	if f.ReadOnly == nil {
		result.Stream = f.split.Bytes()
		return result
	}
	result.Stream = bytes.Clone(f.Text)
	for i := range result.Findings {
		result.Findings[i].withhold(f.ReadOnly)
	}
	return result
}
