package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// lockFile keeps other runs out until unlock, or until this process ends. The file exists only meanwhile.
func lockFile(path string) (unlock func(), err error) {
	const pause, patience = 10 * time.Millisecond, time.Minute
	// An interrupted run has a report to write too, so its context does not apply.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(0o666))
	for {
		if _, err := lock.TryLockContext(ctx, pause); errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("another run has held %s for a minute", path)
		} else if err != nil {
			return nil, err
		}
		// The last holder may have removed the file after we opened it.
		held, _ := lock.Stat()
		if named, _ := os.Stat(path); os.SameFile(held, named) {
			break
		}
		_ = lock.Unlock()
	}
	return func() {
		_ = os.Remove(path) // Windows keeps an open file, which does no harm
		_ = lock.Unlock()
	}, nil
}
