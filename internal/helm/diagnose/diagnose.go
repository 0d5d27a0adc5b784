// Package diagnose tells why a chart failed to render, and how to get past that.
// It prints only the chart's own words, and never a value.
package diagnose

import (
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/helm/redact"
)

// Failure is what is known of a failed run.
type Failure struct {
	// Message is an error's text, or all that Helm 3 or 4 wrote to stderr, masked or not.
	Message string
	// Chart may have had its dependencies processed or not.
	Chart *chart.Chart
	// Values are those that the user gave, as far as they are known.
	Values map[string]any
	// ReuseValues says that --reuse-values was given, under which Helm takes the old chart's defaults.
	ReuseValues bool
	// PassesOnReset tries the run with --reset-then-reuse-values instead. It may be nil.
	PassesOnReset func() bool
	// Rendered gives the templates' unparsed output under "# Source:" comments, as `helm template --debug`
	// prints it. It is called at most once, and only if Message is about that output. It may be nil.
	Rendered func() []byte
}

// Diagnosis is the cause of a failure.
type Diagnosis struct {
	// Template is the file's path as Helm gives it, with a line if that is known.
	Template   string
	Cause, Fix string
	// Excerpt has masked lines of the template's output, or none.
	Excerpt []string
}

// String gives the lines that follow Helm's own error.
func (d *Diagnosis) String() string {
	lines := append([]string{fmt.Sprintf("cause: %s: %s", d.Template, d.Cause)}, d.Excerpt...)
	return strings.Join(append(lines, "fix: "+d.Fix), "\n")
}

// Concerns reports whether an error may be one that Explain knows, so that it is worth fetching the chart.
func Concerns(message string) bool {
	return isOfOutput(message) || strings.Contains(message, "/templates/") || strings.Contains(message, "the specifications of the schema")
}

// Explain returns nil where it has nothing to add to Helm's error.
func Explain(f Failure) *Diagnosis {
	if f.Chart == nil {
		return nil
	}
	f.Message = redact.Message(f.Message, nil)
	if steps, cause := stepsOf(f.Message); len(steps) > 0 {
		return f.ofReuse(f.ofExecution(steps, cause))
	}
	return f.ofReuse(f.ofOutput())
}
