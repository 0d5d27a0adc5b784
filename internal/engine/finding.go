package engine

// Outcome is how a finding ended.
type Outcome string

// The outcomes, from best to worst.
const (
	// Fixed is a repair that kept the meaning.
	Fixed Outcome = "fixed"
	// Lossy is the nearest repair, where nothing would run without one and none is exact.
	Lossy Outcome = "lossy"
	// Unfixed is a fault with no safe repair.
	Unfixed Outcome = "unfixed"
)

// These two are no faults. They are told in the shape of a finding, but a Result
// keeps each in a list of its own.
const (
	// Advised is something that works today, but is deprecated or suspect.
	Advised Outcome = "advice"
	// Patched is a change that the user asked for.
	Patched Outcome = "applied"
)

// Finding is one fault and what became of it. Its JSON is that of the report.
type Finding struct {
	Rule    string  `json:"rule"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Message holds no Secret or env value, but may quote names from the stream.
	Message string `json:"message"`
	Ref
	// Source is the chart template that the object came from, where that is known.
	Source string `json:"source,omitempty"`
	// Line is the faulty field's line in the stream that was given, from 1.
	Line int `json:"line,omitempty"`
	// Entry names the user's own change that this is about, such as "patches[0]".
	Entry string `json:"entry,omitempty"`
	// Stops says that a run does not go on past the fault, unless the user accepts it.
	Stops bool `json:"stops,omitempty"`
	// Cause, if set, is what it shares with other findings, with the one fix for them all. A person is told only that.
	Cause string `json:"-"`
}

// Ref names an object as it was given.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Repaired reports whether the object was changed for this finding.
func (f Finding) Repaired() bool { return f.Outcome == Fixed || f.Outcome == Lossy }

// Stopping returns the finding as one that stops a run.
func (f Finding) Stopping() Finding {
	f.Stops = true
	return f
}

// changed reports whether the rule's edit stands.
func (f Finding) changed() bool { return f.Repaired() || f.Outcome == Patched }
