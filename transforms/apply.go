// Package transforms repairs a stream of Kubernetes manifests for one cluster.
//
// A repaired object means what the author's object meant, unless its finding
// is [Lossy]. A document that no rule changes leaves byte for byte, and in one
// that is changed, so do the lines outside the repair. A second run changes
// nothing.
package transforms

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Result is a repaired stream.
type Result struct {
	// Stream shares no memory with the stream that was given.
	Stream []byte
	// Findings are in the order of the stream's objects.
	Findings []Finding
	// Warnings are about the run, not about a fault that a rule found.
	Warnings []string
}

// Apply repairs a stream of YAML or JSON documents for target. An error names
// the line at fault, and never quotes a value. It is safe for concurrent use.
//
// It never empties a stream: where every object would be dropped, all stay.
// Of a v1 CustomResourceDefinition, the default rules examine only apiVersion,
// kind and metadata.
func Apply(stream []byte, target *capabilities.Target, options Options) (*Result, error) {
	if target == nil {
		return nil, errors.New("no target was given")
	}
	if err := options.Validate(); err != nil {
		return nil, err
	}
	split, err := manifest.Split(cmp.Or(options.Name, "input"), stream, options.limits())
	if err != nil {
		return nil, err
	}
	r := &run{target: target, options: options, rules: options.rules(), documents: make([]document, len(split.Documents))}
	r.readsCRDs = slices.ContainsFunc(r.rules, func(rule Rule) bool { return rule.readsCRDs })
	for i, text := range split.Documents {
		r.documents[i] = document{run: r, text: text}
	}

	if err := r.inParallel((*document).repair); err != nil {
		return nil, err
	}
	if err := guard(r.repairAcross); err != nil {
		return nil, err
	}
	r.keepFromEmptying()
	if err := r.inParallel((*document).finish); err != nil {
		return nil, err
	}

	result := &Result{Stream: split.Bytes(), Warnings: split.Warnings}
	var findings [][]Finding
	for i := range r.documents {
		result.Warnings = append(result.Warnings, r.documents[i].warnings...)
		for _, o := range r.documents[i].objects {
			findings = append(findings, o.findings)
		}
	}
	result.Findings = slices.Concat(findings...)
	return result, nil
}

// run is one call of Apply.
type run struct {
	target    *capabilities.Target
	options   Options
	rules     []Rule
	readsCRDs bool
	documents []document
}

func (r *run) pass(rule *Rule) pass {
	return pass{rule: rule.Name, target: r.target, options: &r.options}
}

// inParallel does a step for every document, and returns the error of the first in the stream that has one.
func (r *run) inParallel(step func(*document) error) error {
	var (
		next    atomic.Int64
		failed  atomic.Bool
		workers sync.WaitGroup
	)
	errs := make([]error, len(r.documents))
	for range min(runtime.GOMAXPROCS(0), len(errs)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= len(errs) {
					return
				}
				if errs[i] = guard(func() error { return step(&r.documents[i]) }); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// guard turns a panic into an error, since one in a worker would end the caller's program.
func guard(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in chartshim itself, so nothing was written: %v", cause)
		}
	}()
	return step()
}

// kept returns the objects that no rule has dropped.
func (r *run) kept() []*object {
	var objects []*object
	for i := range r.documents {
		for _, o := range r.documents[i].objects {
			if !o.dropped {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

func (r *run) repairAcross() error {
	objects := r.kept()
	var atEnd []func()
	for i := range r.rules {
		rule := &r.rules[i]
		if rule.across == nil {
			continue
		}
		objects = slices.DeleteFunc(objects, func(o *object) bool { return o.dropped })
		var picked []*object
		for _, o := range objects {
			if slices.Contains(o.pickedBy, rule) {
				picked = append(picked, o)
			}
		}
		if rule.picks == nil || len(picked) > 0 {
			p := r.pass(rule)
			p.objects = objects
			if rule.across(&p, picked); p.atEnd != nil {
				atEnd = append(atEnd, p.atEnd)
			}
		}
	}
	for _, step := range atEnd {
		step()
	}
	return nil
}

// keepFromEmptying undoes the drops where they would leave no object: given an
// empty stream, helm upgrade and Argo CD delete everything.
func (r *run) keepFromEmptying() {
	if len(r.kept()) > 0 {
		return
	}
	for i := range r.documents {
		for _, o := range r.documents[i].objects {
			o.dropped = false
			if len(o.findings) > 0 {
				last := &o.findings[len(o.findings)-1]
				last.Outcome = Unfixed
				last.Message = "the target does not serve this kind, but dropping it would leave nothing in the stream; delete it where it is written"
			}
		}
	}
}
