package transforms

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

// Finding is one fault and what became of it. Its JSON is that of the command's report.
type Finding struct {
	Rule    string  `json:"rule"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Message says what was done, or must be. It holds no Secret or env value,
	// but may quote names from the stream: escape it for where it is shown.
	Message string `json:"message"`

	// APIVersion, Kind, Namespace and Name are the object's, as it was given.
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Source is the chart template that the object came from, where the stream says.
	Source string `json:"source,omitempty"`
	// Line is the faulty field's line in the stream that was given, from 1.
	Line int `json:"line,omitempty"`
}
