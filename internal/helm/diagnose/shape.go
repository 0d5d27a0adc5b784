package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chartshim/chartshim/internal/helm/chartpath"
)

// ofValues finds a value of the user's that has another shape than its default. Some charts take
// both, so it is the last resort, for a failure that is known to be about a shape.
func (f Failure) ofValues(template string, values map[string]any, above []string) *Diagnosis {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		path := append(slices.Clip(above), key)
		own := chartpath.Default(f.Chart, path)
		inner, isMap := values[key].(map[string]any)
		given, want := shapeOf(values[key]), shapeOf(own)
		if isMap && want != aList {
			if found := f.ofValues(template, inner, path); found != nil {
				return found
			}
			continue
		}
		keys, _ := own.(map[string]any)
		if given == want || want != aMap && want != aList || given == null && len(keys) == 0 {
			continue
		}
		form := flag("--set", append(path, "KEY"), "VALUE")
		if want == aList {
			form = flag("--set-json", path, "[...]")
		}
		return &Diagnosis{Template: template, Cause: fmt.Sprintf("%s is %s in your values, but %s in the chart's, which is the likely cause", chartpath.Dotted(path), given, want),
			Fix: "take it out of your values, or make it " + want + ", as with " + form}
	}
	return nil
}

const null, aScalar, aMap, aList = "null", "a scalar", "a map", "a list"

func shapeOf(value any) string {
	switch value.(type) {
	case nil:
		return null
	case map[string]any:
		return aMap
	case []any:
		return aList
	}
	return aScalar
}
