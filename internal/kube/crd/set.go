package crd

import (
	"bytes"
	"iter"
	"sync"
	"unicode"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
)

// File is a stream that may hold CRDs among other objects.
type File struct {
	// Name is what errors call it.
	Name string
	Text []byte
}

// Finder returns the CRD of a kind. It returns nil with no error only where there is none.
type Finder func(lifecycle.GroupKind) (*Definition, error)

// Once returns a finder that asks f once for each kind. It is safe for concurrent use.
func (f Finder) Once() Finder {
	var answers sync.Map
	return func(kind lifecycle.GroupKind) (*Definition, error) {
		once, known := answers.Load(kind)
		if !known {
			once, _ = answers.LoadOrStore(kind, sync.OnceValues(func() (*Definition, error) { return f(kind) }))
		}
		answer, _ := once.(func() (*Definition, error))
		return answer()
	}
}

// In finds CRDs in files, and parses only the documents that may hold the one
// asked for. Of two CRDs for a kind, the later counts.
func In(files ...File) Finder {
	return Finder(func(kind lifecycle.GroupKind) (last *Definition, _ error) {
		for _, file := range files {
			if !mentions(file.Text, kind) {
				continue
			}
			for d, err := range file.read(func(text []byte) bool { return MayDefine(text, kind) }) {
				if err != nil {
					return nil, err
				}
				if d.GroupKind == kind {
					last = d
				}
			}
		}
		return last, nil
	}).Once()
}

// MayDefine is false only for a document that surely holds no CRD of a kind. It parses
// nothing: one operator's CRDs are megabytes long, and all mention each other's kinds.
func MayDefine(document []byte, kind lifecycle.GroupKind) bool {
	if !bytes.Contains(document, []byte(Kind)) {
		return false
	}
	if named := plainKind(document); named != nil && string(named) != kind.Kind {
		return false
	}
	return mentions(document, kind)
}

func mentions(text []byte, kind lifecycle.GroupKind) bool {
	return bytes.Contains(text, []byte(kind.Group)) && bytes.Contains(text, []byte(kind.Kind))
}

// plainKind returns spec.names.kind where it is written as generators do, or else nil.
func plainKind(document []byte) (kind []byte) {
	_, spec, _ := bytes.Cut(document, []byte("\nspec:\n"))
	inNames := false
	for line := range bytes.Lines(spec) {
		name, isKind := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\n")), []byte("    kind: "))
		switch {
		case !inNames:
			inNames = string(line) == "  names:\n"
		case !bytes.HasPrefix(line, []byte("    ")):
			return kind
		case isKind && len(name) > 0 && !bytes.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }):
			kind = name
		case isKind:
			return nil
		}
	}
	return kind
}

// All returns every CRD of the file. An error names the line at fault.
func (f File) All() ([]*Definition, error) {
	var all []*Definition
	for d, err := range f.read(func(text []byte) bool { return bytes.Contains(text, []byte(Kind)) }) {
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

func (f File) read(wanted func(text []byte) bool) iter.Seq2[*Definition, error] {
	return func(yield func(*Definition, error) bool) {
		if !bytes.Contains(f.Text, []byte(Kind)) {
			return
		}
		stream, err := manifest.Split(f.Name, f.Text, manifest.Limits{})
		if err != nil {
			yield(nil, err)
			return
		}
		for _, document := range stream.Documents {
			if !wanted(document.Text()) {
				continue
			}
			found, err := f.parse(document)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, d := range found {
				if !yield(d, nil) {
					return
				}
			}
		}
	}
}

func (f File) parse(document *manifest.Document) ([]*Definition, error) {
	draft, err := document.Parse()
	if err != nil {
		return nil, err
	}
	// A document that is no object, such as a chart's values, may still name the kind.
	if draft.Root.Get("kind") == nil {
		return nil, nil
	}
	roots, err := draft.Objects()
	var found []*Definition
	for _, root := range roots {
		if !Is(root) {
			continue
		}
		d, cause := Consume(root)
		if cause != nil {
			return nil, &manifest.Error{File: f.Name, Line: draft.Line(root), Cause: cause.Error()}
		}
		found = append(found, d)
	}
	return found, err
}
