package engine

import (
	"bytes"
	"iter"
	"sync"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Survey learns something from the whole input as it was given, such as its CRDs,
// for rules that look at one object. It runs once a run, when a rule first asks,
// so a run in which none does costs nothing.
type Survey[T any] struct {
	Learn func(Input) T
}

// Of returns what the survey learns from this run's input. Many goroutines share it.
func (s *Survey[T]) Of(p *Pass) T {
	once, known := p.run.surveys.Load(s)
	if !known {
		r := p.run
		once, _ = r.surveys.LoadOrStore(s, sync.OnceValue(func() T { return s.Learn(Input{r, r.documents}) }))
	}
	learnt, _ := once.(func() T)
	return learnt()
}

// Input is every file of a run, before any repair.
type Input struct {
	run       *run
	documents []*document
}

// Holding returns the documents whose text holds a word.
func (in Input) Holding(word string) Input {
	holding := Input{run: in.run}
	for _, d := range in.documents {
		if bytes.Contains(d.text.Given(), []byte(word)) {
			holding.documents = append(holding.documents, d)
		}
	}
	return holding
}

// Objects is ObjectsIn for the documents whose text holds a word.
func (in Input) Objects(word string) iter.Seq[*tree.Node] {
	return in.ObjectsIn(func(text []byte) bool { return bytes.Contains(text, []byte(word)) })
}

// ObjectsIn yields, parsed whole, the objects of each document whose text is wanted.
// It passes over a document that does not parse: the run tells of that.
func (in Input) ObjectsIn(wanted func(text []byte) bool) iter.Seq[*tree.Node] {
	return func(yield func(*tree.Node) bool) {
		for _, d := range in.documents {
			if !wanted(d.text.Given()) {
				continue
			}
			draft, err := d.text.Parse()
			if err != nil {
				continue
			}
			roots, _ := draft.Objects()
			for _, root := range roots {
				if !yield(root) {
					return
				}
			}
		}
	}
}

// Target is the run's.
func (in Input) Target() *capabilities.Target { return in.run.Target }
