package engine

import (
	"io"
	"iter"
	"slices"
	"strings"
)

// Repaired is a Result that has not been put together. It spares a caller that only
// prints it a second copy of the stream and of the findings. What it tells points into the file's text.
type Repaired struct {
	file *file
	// noted are the objects of which there is something to tell.
	noted    []*Object
	warnings []string
	// rest is what is about no object.
	rest Result
}

// repairedOf lets go of all else that the run has held of a file.
func repairedOf(f *file) Repaired {
	r := Repaired{file: f, warnings: slices.Clone(f.split.Warnings)}
	for i := range f.documents {
		r.warnings = append(r.warnings, f.documents[i].warnings...)
		for _, o := range f.documents[i].objects {
			if o.document = nil; len(o.findings)+len(o.advice) > 0 {
				r.noted = append(r.noted, o)
			}
		}
	}
	f.documents = nil
	return r
}

// Told yields the findings, patches and advice, in the order of the file's objects.
func (r *Repaired) Told() iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, o := range r.noted {
			for _, notes := range [...][]note{o.findings, o.advice} {
				for _, n := range notes {
					if !yield(n.finding(o)) {
						return
					}
				}
			}
		}
		slices.Values(r.rest.Told())(yield)
	}
}

// Warnings are as in Result.
func (r *Repaired) Warnings() []string { return slices.Concat(r.warnings, r.rest.Warnings) }

func (r *Repaired) changed() bool { return r.file.ReadOnly == nil && r.file.split.Changed() }

// Bytes returns the stream, which is the file's own text where nothing was changed.
func (r *Repaired) Bytes() []byte {
	if r.changed() {
		return r.file.split.Bytes()
	}
	return slices.Clip(r.file.Text)
}

// WriteTo writes the stream.
func (r *Repaired) WriteTo(w io.Writer) (int64, error) {
	if r.changed() {
		return r.file.split.WriteTo(w)
	}
	written, err := w.Write(r.file.Text)
	return int64(written), err
}

// result copies the names, so that a finding does not keep its whole file in memory.
func (r *Repaired) result() Result {
	result := Result{Stream: r.Bytes(), Warnings: r.Warnings()}
	for f := range r.Told() {
		for _, text := range [...]*string{&f.APIVersion, &f.Kind, &f.Namespace, &f.Name, &f.Source} {
			*text = strings.Clone(*text)
		}
		result.Tell(f)
	}
	return result
}
