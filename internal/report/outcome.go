package report

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
)

func (f Finding) outcome() string {
	if f.Accepted {
		return string(f.Outcome) + " (accepted)"
	}
	return string(f.Outcome)
}

// prospect is the outcome for a person, where a change is not made unless it is Written.
func (f Finding) prospect() string {
	switch {
	case f.Outcome == engine.Patched:
		return "would apply"
	case f.Written || !f.Repaired():
		return f.outcome()
	case f.Outcome == engine.Lossy && f.Accepted:
		return "would fix (lossy, accepted)"
	case f.Outcome == engine.Lossy:
		return "would fix (lossy)"
	case f.Accepted:
		return "would fix (accepted)"
	}
	return "would fix"
}

// Outcomes counts the findings for a summary, as in "2 fixed, would fix 3, 1 unfixed".
func (r *Report) Outcomes() string {
	type ending struct {
		outcome engine.Outcome
		written bool
	}
	counts := map[ending]int{}
	for _, f := range r.Findings {
		counts[ending{f.Outcome, f.Written}]++
	}
	var told []string
	tell := func(format string, count int) {
		if count > 0 {
			told = append(told, fmt.Sprintf(format, count))
		}
	}
	tell("%d fixed", counts[ending{engine.Fixed, true}])
	tell("%d lossy", counts[ending{engine.Lossy, true}])
	tell("would fix %d", counts[ending{engine.Fixed, false}])
	tell("would fix %d with a loss", counts[ending{engine.Lossy, false}])
	tell("%d unfixed", r.Count(engine.Unfixed))
	return strings.Join(told, ", ")
}
