package custom

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Unchecked counts the custom resources that no schema was found for, over any
// number of runs. The zero value is ready, and it is safe for concurrent use.
type Unchecked struct {
	mutex sync.Mutex
	// causes has, for each object, the error that kept its schema away, or "".
	causes map[engine.Ref]string
}

func (u *Unchecked) add(o *engine.Object, cause error) {
	if u == nil {
		return
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.causes == nil {
		u.causes = map[engine.Ref]string{}
	}
	if u.causes[o.Given()] = ""; cause != nil {
		u.causes[o.Given()] = cause.Error()
	}
}

// Notes says what was passed over: a line for each cause.
func (u *Unchecked) Notes() []string {
	if u == nil {
		return nil
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	kinds := map[string][]string{}
	for ref, cause := range u.causes {
		kinds[cause] = append(kinds[cause], ref.Kind)
	}
	var notes []string
	for _, cause := range slices.Sorted(maps.Keys(kinds)) {
		count := "1 custom resource was"
		if len(kinds[cause]) > 1 {
			count = fmt.Sprintf("%d custom resources were", len(kinds[cause]))
		}
		why := "no schema is known; " + waysToSchemas
		if cause != "" {
			why = cause + "; --crds PATH gives the CRD from a file"
		}
		slices.Sort(kinds[cause])
		notes = append(notes, fmt.Sprintf("%s not checked (%s): %s", count, suggest.Some(slices.Compact(kinds[cause]), ", "), why))
	}
	return notes
}

const waysToSchemas = "give --from-cluster, --crds PATH, or a capabilities file written with --schemas"
