package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Threshold is the value of --fail-on: the best outcome that fails a run.
type Threshold string

// Never is the threshold that no finding reaches.
const Never Threshold = "never"

// Thresholds returns every threshold, strictest first.
func Thresholds() []string {
	return []string{string(engine.Advised), string(engine.Fixed), string(engine.Lossy), string(engine.Unfixed), string(Never)}
}

// ParseThreshold reads a value of --fail-on.
func ParseThreshold(text string) (Threshold, error) {
	known := Thresholds()
	if !slices.Contains(known, text) {
		return "", fmt.Errorf("%q is not one of %s%s", text, strings.Join(known, ", "), suggest.Hint(text, known))
	}
	return Threshold(text), nil
}

// Reached reports whether an outcome fails a run. That of a patch never does.
func (t Threshold) Reached(outcome engine.Outcome) bool {
	order := Thresholds()
	return slices.Index(order, string(outcome)) >= slices.Index(order, string(t))
}
