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

// Finding is one fault and what became of it. Its JSON is that of the report.
type Finding struct {
	Rule    string  `json:"rule"`
	Outcome Outcome `json:"outcome"`
	// Message holds no Secret or env value, but may quote names from the stream.
	Message string `json:"message"`
	Ref
	// Source is the chart template that the object came from, where that is known.
	Source string `json:"source,omitempty"`
	// Line is the faulty field's line in the stream that was given, from 1.
	Line int `json:"line,omitempty"`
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

func (f *Finding) withhold(instead Rewording) {
	if f.Repaired() {
		f.Outcome, f.Message = Unfixed, instead(f.Message)
	}
}
