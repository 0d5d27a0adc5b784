package cli

import "runtime/debug"

// paceCollector sets how far the heap may grow while a stream is repaired,
// unless the user has. Go's default collects needlessly often for a small
// stream, and doubles the memory of a large one.
func (p *process) paceCollector(streamBytes int) {
	if p.getenv("GOGC") != "" {
		return
	}
	const mebibyte = 1 << 20
	live := 4*mebibyte + 5*int64(streamBytes)/2
	garbage := 16*mebibyte + int64(streamBytes)/2
	debug.SetGCPercent(int(100 * garbage / live))
}
