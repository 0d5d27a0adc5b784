package gcpace

import (
	"runtime"
	"runtime/metrics"
	"sync"
)

var heap = struct {
	sync.Mutex
	calls   int
	samples []metrics.Sample
}{samples: []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/goal:bytes"}}}

// CollectIfDue is for workers to call between their tasks. It collects just before Go would, while all
// of them wait: beside a running collector, every pointer that they write into a tree costs a write barrier.
func CollectIfDue() {
	const (
		callsPerLook = 16
		// Go starts no earlier than at seven tenths of the way to its goal.
		dueAtPercent = 66
	)
	heap.Lock()
	defer heap.Unlock()
	if heap.calls++; heap.calls%callsPerLook != 0 {
		return
	}
	metrics.Read(heap.samples)
	size, live, goal := heap.samples[0].Value.Uint64(), heap.samples[1].Value.Uint64(), heap.samples[2].Value.Uint64()
	if goal > live && size >= live+(goal-live)/100*dueAtPercent {
		runtime.GC()
	}
}
