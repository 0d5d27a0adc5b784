package cli

import (
	"runtime"
	"runtime/metrics"
	"sync"
)

// collectorFor returns what the engine calls between the documents of a large stream, or nil for
// a small one. Go would let garbage grow as large as all that is live, the stream included. This
// collects sooner, and while the other workers wait, so that they pay for no write barrier.
func collectorFor(stream []byte) func() {
	const (
		largeStream      = 8 << 20
		documentsPerLook = 16
	)
	if len(stream) < largeStream {
		return nil
	}
	var (
		// The heap may hold this much whatever is live, and more only to leave room for some garbage.
		budget    = uint64(cap(stream) + 3*len(stream)/2) //nolint:gosec // a length
		garbage   = uint64(len(stream)) / 4
		lock      sync.Mutex
		documents int
		heap      = []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	)
	return func() {
		lock.Lock()
		defer lock.Unlock()
		if documents++; documents%documentsPerLook != 0 {
			return
		}
		if metrics.Read(heap); heap[0].Value.Uint64() > max(budget, heap[1].Value.Uint64()+garbage) {
			runtime.GC()
		}
	}
}
