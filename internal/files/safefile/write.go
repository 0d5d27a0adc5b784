package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write makes data the content of a file, by renaming a finished copy over it.
// A file that exists keeps its mode, its owner and the symbolic links to it.
// Where a copy cannot stand in for it, as with a hard link, it is overwritten.
func Write(path string, data []byte) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		info = nil
	case err != nil:
		return err
	case !info.Mode().IsRegular() || isDescriptor(path):
		return withFile(path, os.O_WRONLY|os.O_APPEND, 0, func(file *os.File) error {
			_, err := file.Write(data)
			return err
		})
	default:
		// A rename would get past a file's own protection.
		if err := withFile(path, os.O_WRONLY, 0, func(*os.File) error { return nil }); err != nil {
			return err
		}
	}
	if path, err = followLinks(path); err != nil {
		return err
	}
	if info != nil && hasHardLinks(info) {
		return overwrite(path, data)
	}
	err = replace(path, data, info)
	if info != nil && cannotReplace(err) {
		return overwrite(path, data)
	}
	return err
}

// isDescriptor reports whether path names an open stream, which may lead to a
// log file that is not ours to replace.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// followLinks returns the file that path leads to, even if it does not exist yet.
func followLinks(path string) (string, error) {
	const mostLinks = 255
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target // Join would resolve ".." without regard to links
		}
		path = target
	}
	return "", errors.New("too many levels of symbolic links")
}

// replace renames a new file to path. old describes the one that is there, if any.
func replace(path string, data []byte, old fs.FileInfo) error {
	dir, _ := filepath.Split(path)
	temporary, mode := dir+".chartshim-"+rand.Text()+".tmp", fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's owner
	}
	err := withFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode, func(file *os.File) error {
		if _, err := file.Write(data); err != nil {
			return err
		}
		if old == nil {
			return file.Sync()
		}
		return cmp.Or(copyOwner(file, old), file.Chmod(old.Mode()), file.Sync())
	})
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may never have been made
	}
	return err
}

// overwrite writes into the file itself. It first adds what goes beyond the old
// end, so that a full disk is met before any old byte is lost, and it puts the
// old content back if a write fails.
func overwrite(path string, data []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return withFile(path, os.O_WRONLY, 0, func(file *os.File) error {
		shared := min(len(old), len(data))
		if _, err := file.WriteAt(data[shared:], int64(shared)); err != nil {
			return cmp.Or(file.Truncate(int64(len(old))), err)
		}
		_, err := file.WriteAt(data[:shared], 0)
		if err == nil {
			return cmp.Or(file.Truncate(int64(len(data))), file.Sync())
		}
		if _, undoErr := file.WriteAt(old, 0); cmp.Or(undoErr, file.Truncate(int64(len(old)))) != nil {
			return fmt.Errorf("%w, and its old content could not be put back", Cause(err))
		}
		return err
	})
}

func withFile(path string, flag int, mode fs.FileMode, use func(*os.File) error) error {
	file, err := os.OpenFile(path, flag, mode)
	if err != nil {
		return err
	}
	return cmp.Or(use(file), file.Close())
}
