// Package gcpace paces the garbage collector, unless GOGC does. Go's default
// collects needlessly often in a short run, and doubles the memory of a long one.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	mebibyte = 1 << 20
	// firstGoal is the heap at which Go first collects, for each 100 percent.
	firstGoal = 4 * mebibyte
)

// Helm's packages make garbage enough at start-up for two collections. This one
// imports so little that it is initialized before them.
func init() { set(-1) } //nolint:gochecknoinits // it has to come before main

func set(percent int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(percent))
	}
}

// Default starts the collector at Go's usual pace.
func Default() { set(100) }

// ForStream starts the collector at a pace that suits the repair of a stream.
func ForStream(stream []byte) {
	// Spare capacity takes no memory, but the collector counts it.
	live := 4*mebibyte + int64(cap(stream)) + 3*int64(len(stream))/2
	garbage := 16*mebibyte + 5*int64(len(stream))/6
	var stats debug.GCStats
	if debug.ReadGCStats(&stats); stats.NumGC > 0 {
		set(100 * garbage / live)
		return
	}
	set(100 * (live + garbage) / firstGoal)
	runtime.AddCleanup(new(*byte), set, 100*garbage/live) // runs after the first collection
}
