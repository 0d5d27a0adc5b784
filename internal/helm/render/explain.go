package render

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/diagnose"
)

// explained adds the cause and a fix to a failure of the chart's templates, or returns nil if it knows none.
func (r *renderer) explained(err error) error {
	found := diagnose.Explain(diagnose.Failure{Message: err.Error(), Chart: r.chart, Values: r.given, Rendered: func() (stream []byte) {
		for _, source := range slices.Sorted(maps.Keys(r.rendered)) {
			if !strings.HasPrefix(path.Base(source), "_") && !strings.HasSuffix(source, "NOTES.txt") {
				for _, text := range r.helm.splitDocuments(r.rendered[source]) {
					stream = fmt.Appendf(stream, "---\n# Source: %s\n%s\n", source, text)
				}
			}
		}
		return stream
	}})
	if found == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", err, found)
}
