package kubescheduler

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Outcome is how a repair ended.
type Outcome int

// The outcomes, from best to worst.
const (
	Exact Outcome = iota
	Lossy
	// Blocked is a fault that was left as it is.
	Blocked
)

// Note tells of one repair, or of one that could not be made.
type Note struct {
	Outcome Outcome
	Text    string
	// At is the faulty field, or nil.
	At *tree.Node
}

// Notes are in the order of the repairs, each said once.
type Notes []Note

func (n *Notes) add(outcome Outcome, at *tree.Node, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.ContainsFunc(*n, func(note Note) bool { return note.Text == text }) {
		*n = append(*n, Note{outcome, text, at})
	}
}

func blocked(at *tree.Node, format string, args ...any) Notes {
	return Notes{{Blocked, fmt.Sprintf(format, args...), at}}
}

func (n Notes) with(outcome Outcome) Notes {
	return slices.DeleteFunc(slices.Clone(n), func(note Note) bool { return note.Outcome != outcome })
}

// Changed reports whether anything was edited.
func (n Notes) Changed() bool { return len(n.with(Blocked)) < len(n) }
