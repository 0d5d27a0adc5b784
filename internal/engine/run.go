package engine

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chartshim/chartshim/internal/manifest"
)

// run is one call of Run.
type run struct {
	Engine
	policy    Policy
	crdBodies bool
	files     []file
	// documents are those of all files, in order.
	documents []*document

	// large lets one large document be repaired at a time, so that more cores do not take more memory.
	large sync.Mutex

	// across is the pass that is looking at several objects, if one is.
	across  *Pass
	digests map[manifest.Content]*digest
	// text is a buffer for that pass to read committed documents into.
	text    []byte
	surveys sync.Map
	// again is true once the rules run over what the user has changed.
	again      bool
	ofNoObject Result
}

func newRun(e Engine, policy Policy, files []File) (*run, error) {
	r := &run{Engine: e, policy: policy, files: make([]file, len(files)), digests: map[manifest.Content]*digest{}}
	r.crdBodies = slices.ContainsFunc(e.Rules, func(rule Rule) bool { return rule.Needs.CRDBodies })
	length := 0
	for i, given := range files {
		name := cmp.Or(given.Name, "input")
		length += len(given.Text)
		if err := e.Limits.CheckStream(name, length); err != nil {
			return nil, err
		}
		split, err := manifest.Split(name, given.Text, e.Limits)
		if err != nil {
			return nil, given.placed(err)
		}
		f := &r.files[i]
		parts := split.Parts()
		*f = file{File: given, split: split, documents: make([]document, len(parts))}
		r.documents = slices.Grow(r.documents, len(parts))
		for j, text := range parts {
			f.documents[j] = document{run: r, file: f, text: text}
			r.documents = append(r.documents, &f.documents[j])
		}
	}
	return r, nil
}

// inParallel does a step for every document, and returns the error of the first in order that has one.
func (r *run) inParallel(step func(*document) error) error {
	var (
		next    atomic.Int64
		failed  atomic.Bool
		workers sync.WaitGroup
	)
	// Each worker stops at its first error.
	failures := make([]failure, min(runtime.GOMAXPROCS(0), len(r.documents)))
	for worker := range failures {
		workers.Go(func() {
			for !failed.Load() {
				r.between()
				i := int(next.Add(1)) - 1
				if i >= len(r.documents) {
					return
				}
				if err := guard(func() error { return r.documents[i].file.placed(step(r.documents[i])) }); err != nil {
					failures[worker] = failure{i, err}
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failures, func(a, b failure) int { return a.document - b.document })
	return cmp.Or(failures...).err
}

func (r *run) between() {
	if r.Between != nil {
		r.Between()
	}
}

type failure struct {
	document int
	err      error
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
func (r *run) kept() []*Object {
	objects := make([]*Object, 0, len(r.documents))
	for _, d := range r.documents {
		for _, o := range d.objects {
			if !o.dropped {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// passAcross runs a step that sees all objects, and returns those that it changed.
func (r *run) passAcross(rule *Rule, objects []*Object, step func(*Pass)) (changed []*Object) {
	p := &Pass{Target: r.Target, rule: rule.Name, run: r, objects: objects, opened: map[*Object]*opened{}}
	r.across = p
	step(p)
	r.across = nil
	for _, o := range objects {
		if state := p.opened[o]; state != nil && state.repaired {
			o.outdatedAdvice, changed = true, append(changed, o)
		}
	}
	for o, state := range p.opened {
		state.close(o)
	}
	return changed
}

func (r *run) repairAcross() error {
	objects := r.kept()
	pass := func(rule *Rule, step func(*Pass)) {
		r.passAcross(rule, objects, step)
		objects = slices.DeleteFunc(objects, func(o *Object) bool { return o.dropped })
	}
	for i := range r.Rules {
		rule := &r.Rules[i]
		if rule.Across == nil {
			continue
		}
		var picked []*Object
		for _, o := range objects {
			if slices.Contains(o.document.pickedBy[o], rule) {
				picked = append(picked, o)
			}
		}
		if rule.Picks == nil || len(picked) > 0 {
			pass(rule, func(p *Pass) { rule.Across(p, picked) })
		}
	}
	for i := range r.Rules {
		if rule := &r.Rules[i]; rule.Last != nil {
			pass(rule, rule.Last)
		}
	}
	return nil
}

// keepFromEmptying undoes the drops where they would leave no object.
func (r *run) keepFromEmptying() {
	if len(r.kept()) > 0 {
		return
	}
	for _, d := range r.documents {
		for _, o := range d.objects {
			o.dropped = false
			o.findings[len(o.findings)-1].withhold(func(string) string { return o.ifLast.Value() })
		}
	}
}
