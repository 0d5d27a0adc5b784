package argocd

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/files/safefile"
)

// Checkout is where an Application's files are.
type Checkout struct {
	// Dir is the source's folder. Root holds the repository, or as much of it as was sent.
	Dir, Root string
	// Refs has the root of each other source, by its ref. A plugin gets none.
	Refs map[string]string
	// unsent is the path in the repository that Root stands for.
	unsent string
}

// find returns the files that a path or a glob names, as a Helm source does.
func (c Checkout) find(written string, getenv func(string) string) (paths []string, isGlob bool, err error) {
	root, path := c.Root, expand(written, getenv)
	switch ref, rest, isRef := CutRef(written); {
	case strings.Contains(path, "://"):
		return nil, false, errors.New("a file cannot come from a URL, only from the repository")
	case isRef && c.Refs[ref] == "":
		return nil, false, fmt.Errorf("%s is a file of another source; keep it in this repository", written)
	case isRef:
		root, path = c.Refs[ref], expand(rest, getenv)
		paths = []string{filepath.Join(root, path)}
	case strings.HasPrefix(path, "/"):
		paths = []string{filepath.Join(root, fromRoot(path, c.unsent))}
	default:
		paths = []string{filepath.Join(c.Dir, path)}
	}
	files, err := confine.Open(root)
	if err != nil {
		return nil, false, err
	}
	defer files.Close()
	if isGlob = strings.ContainsAny(path, "*?["); isGlob {
		if paths, err = files.Glob(paths[0]); err == nil && len(paths) == 0 {
			err = fs.ErrNotExist
		}
	}
	for _, found := range paths {
		if err == nil {
			_, err = files.Stat(found)
		}
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot read %s: %w", path, safefile.Cause(err))
	}
	return paths, isGlob, nil
}

// fromRoot makes a path that starts at the repository's root start at the part that was sent.
func fromRoot(path, unsent string) string {
	if relative, err := filepath.Rel(unsent, path); err == nil {
		return relative
	}
	return path
}

// findAll keeps each file once. One that is named by itself has that place, and not the one in a glob.
func (c Checkout) findAll(written []string, ignoreMissing bool, getenv func(string) string) ([]string, error) {
	var all, named []string
	for _, entry := range written {
		paths, isGlob, err := c.find(entry, getenv)
		if err != nil && (!ignoreMissing || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		for _, path := range paths {
			if !isGlob && !slices.Contains(named, path) {
				named = append(named, path)
				all = slices.DeleteFunc(all, func(other string) bool { return other == path })
			}
			if !slices.Contains(all, path) {
				all = append(all, path)
			}
		}
	}
	return all, nil
}
