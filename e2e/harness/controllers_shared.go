package harness

import (
	"sync"
	"testing"
)

var controlled = struct {
	sync.Mutex
	stops map[*Cluster]func()
}{stops: map[*Cluster]func(){}}

// MainWithControllers is Main for a package that calls SharedWithControllers.
func MainWithControllers(m *testing.M) {
	defer func() {
		for _, stop := range controlled.stops {
			stop()
		}
	}()
	Main(m)
}

// SharedWithControllers is Shared, with the controllers and the stand-in for a kubelet of
// StartWithControllers. From then on, the package's Shared of that version has them too.
func SharedWithControllers(t testing.TB, version string) *Cluster {
	t.Helper()
	c := Shared(t, version)
	controlled.Lock()
	defer controlled.Unlock()
	if controlled.stops[c] == nil {
		controlled.stops[c] = c.runControllers(t)
	}
	return c
}
