//go:build !linux

package postrender

import "os"

// stderrOf is nil: only Linux lends another process's files.
func stderrOf(int32) *os.File { return nil }
