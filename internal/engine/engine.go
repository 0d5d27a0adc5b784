// Package engine runs rules over files of Kubernetes manifests. It owns the
// parsing, the memory and the writing back, and knows no rule by name.
package engine

import (
	"errors"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Engine is a set of rules for one target. It is safe for concurrent use.
type Engine struct {
	// Rules run in this order, each Each before any Across.
	Rules []Rule
	// Advisers are the rules whose Advise runs. They need not be among Rules.
	Advisers []Rule
	Target   *capabilities.Target
	Limits   manifest.Limits
	// CheckName, if set, refuses a name in a skip annotation that is no rule's.
	CheckName func(name string) error
	// Between, if set, is called before a document is parsed or compared. It may be called from several goroutines.
	Between func()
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

// Run repairs files that are deployed together, and returns a result for each.
// What is about no object is in the last. An error names the line at fault,
// and never quotes a value.
func (e Engine) Run(policy Policy, files ...File) ([]Result, error) {
	repaired, err := e.run(policy, files)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(files))
	for i := range repaired {
		results[i] = repaired[i].result()
	}
	return results, nil
}

func (e Engine) run(policy Policy, files []File) ([]Repaired, error) {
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
	if err := guard(r.amend); err != nil {
		return nil, err
	}
	if !policy.MayEmpty {
		r.keepFromEmptying()
	}
	if err := r.inParallel((*document).finish); err != nil {
		return nil, err
	}
	repaired := make([]Repaired, len(files))
	for i := range r.files {
		repaired[i] = repairedOf(&r.files[i])
	}
	if len(repaired) > 0 {
		repaired[len(repaired)-1].rest = r.ofNoObject
	}
	return repaired, nil
}

// Repair is Run for one file.
func (e Engine) Repair(policy Policy, file File) (*Result, error) {
	results, err := e.Run(policy, file)
	if err != nil {
		return nil, err
	}
	return &results[0], nil
}

// RepairLarge is Repair that leaves the result in its parts.
func (e Engine) RepairLarge(policy Policy, file File) (*Repaired, error) {
	repaired, err := e.run(policy, []File{file})
	if err != nil {
		return nil, err
	}
	return &repaired[0], nil
}

// file is a File on its way through the rules.
type file struct {
	File
	split     *manifest.Stream
	documents []document
}
