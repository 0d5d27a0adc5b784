package engine

import (
	"slices"
)

// Result is what became of a file.
type Result struct {
	// Stream is the file's own text where nothing was changed.
	Stream []byte
	// Findings are in the order of the file's objects, and so are the next two.
	Findings []Finding
	// Advice all has the outcome Advised, and Patches the outcome Patched.
	Advice, Patches []Finding
	// Warnings are about the run, not about a fault that a rule found.
	Warnings []string
}

// Tell adds findings, advice and patches, each to its own list.
func (r *Result) Tell(told ...Finding) {
	for _, f := range told {
		switch f.Outcome {
		case Advised:
			r.Advice = append(r.Advice, f)
		case Patched:
			r.Patches = append(r.Patches, f)
		case Fixed, Lossy, Unfixed:
			r.Findings = append(r.Findings, f)
		}
	}
}

// Told returns the findings, then the patches, then the advice.
func (r *Result) Told() []Finding { return slices.Concat(r.Findings, r.Patches, r.Advice) }

// Add takes in all that another result has to tell, but not its stream.
func (r *Result) Add(other *Result) {
	r.Tell(other.Told()...)
	r.Warnings = append(r.Warnings, other.Warnings...)
}

// Matched names the user's entries that found an object, for Policy.Matched.
func (r *Result) Matched() []string {
	var entries []string
	for _, f := range slices.Concat(r.Findings, r.Patches) {
		if f.Entry != "" && f.Line > 0 && !slices.Contains(entries, f.Entry) {
			entries = append(entries, f.Entry)
		}
	}
	return entries
}
