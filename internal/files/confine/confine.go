// Package confine reads files without leaving one folder, whatever a path or a
// symlink says.
package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Files reads by ordinary paths, absolute or from the working folder. A nil
// *Files reads anywhere.
type Files struct {
	root *os.Root
	// names holds the root as it was given and with its symlinks resolved: a
	// path may be spelt either way.
	names []string
}

// ErrOutside is the cause of every refusal.
var ErrOutside = errors.New("it leads outside the repository")

// Open confines reading to dir. An empty dir gives nil, which confines nothing.
func Open(dir string) (*Files, error) {
	if dir == "" {
		return nil, nil
	}
	given, err := absolute(dir)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	return &Files{root: root, names: []string{given, resolved}}, nil
}

// Close releases the folder.
func (f *Files) Close() {
	if f != nil {
		_ = f.root.Close() // it was only read
	}
}

// Stat follows symlinks, as os.Stat does.
func (f *Files) Stat(path string) (fs.FileInfo, error) {
	return within(f, path, os.Stat, (*os.Root).Stat)
}

// ReadFile returns the content of a regular file of at most limit bytes.
func (f *Files) ReadFile(path string, limit int) ([]byte, error) {
	switch info, err := f.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, refusal(path, errors.New("it is not a regular file"))
	case info.Size() > int64(limit):
		return nil, refusal(path, fmt.Errorf("it is larger than %d bytes", limit))
	}
	return within(f, path, os.ReadFile, (*os.Root).ReadFile)
}

func refusal(path string, cause error) error {
	return &fs.PathError{Op: "read", Path: path, Err: cause}
}

// Open opens a file for reading.
func (f *Files) Open(path string) (*os.File, error) {
	return within(f, path, os.Open, (*os.Root).Open)
}

// Names lists a folder, sorted.
func (f *Files) Names(dir string) ([]string, error) {
	folder, err := f.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Glob returns the files that match a pattern, in which ** stands for any folders. f must not be nil.
func (f *Files) Glob(pattern string) ([]string, error) {
	local, err := f.local(pattern)
	if err != nil {
		return nil, refusal(pattern, err)
	}
	matches, err := doublestar.Glob(f.root.FS(), filepath.ToSlash(local), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	for i, match := range matches {
		matches[i] = filepath.Join(f.names[0], match)
	}
	return matches, err
}

func within[T any](f *Files, path string, anywhere func(string) (T, error), inRoot func(*os.Root, string) (T, error)) (T, error) {
	if f == nil {
		return anywhere(path)
	}
	var result T
	local, err := f.local(path)
	if err == nil {
		result, err = inRoot(f.root, local)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
		// The os package does not export this error.
		if strings.Contains(err.Error(), "escapes from parent") {
			err = ErrOutside
		}
	}
	if err != nil {
		return result, refusal(path, err)
	}
	return result, nil
}

func (f *Files) local(path string) (string, error) {
	path, err := absolute(path)
	if err != nil {
		return "", err
	}
	for _, root := range f.names {
		if local, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(local) {
			return local, nil
		}
	}
	return "", ErrOutside
}

// absolute starts from where the working folder really is. filepath.Abs would
// start from $PWD, which may lead there through a symlink.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}
