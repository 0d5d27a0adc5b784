package check

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// exclusions are the patterns of --exclude. As in .gitignore, "**" is any number
// of folders, and a leading slash ties a pattern to the working folder. An
// absolute path works too.
type exclusions struct {
	patterns []string
	working  string
}

func newExclusions(patterns []string) (exclusions, error) {
	var e exclusions
	e.working, _ = os.Getwd() // without one, paths are matched as they were given
	for _, pattern := range patterns {
		cleaned := path.Clean(filepath.ToSlash(pattern))
		if _, err := path.Match(cleaned, ""); err != nil {
			return e, fmt.Errorf("--exclude %q: %w", pattern, err)
		}
		e.patterns = append(e.patterns, cleaned)
	}
	return e, nil
}

// match reports whether a file, or a folder that holds it, is to be passed over.
// The names of the working folder and of those above it do not count.
func (e exclusions) match(file string) bool {
	absolute := file
	if !filepath.IsAbs(file) {
		absolute = filepath.Join(e.working, file)
	} else if relative, err := filepath.Rel(e.working, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return slices.ContainsFunc(e.patterns, func(pattern string) bool {
		if rest, tied := strings.CutPrefix(pattern, "/"); tied || filepath.IsAbs(pattern) {
			return startsWith(parts(file), parts(rest)) || startsWith(parts(absolute), parts(pattern))
		}
		return file != "." && startsWith(parts(file), parts("**/"+pattern))
	})
}

func parts(file string) []string { return strings.Split(filepath.ToSlash(file), "/") }

func startsWith(names, pattern []string) bool {
	switch {
	case len(pattern) == 0:
		return true
	case pattern[0] == "**":
		return startsWith(names, pattern[1:]) || len(names) > 0 && startsWith(names[1:], pattern)
	case len(names) == 0:
		return false
	}
	matched, _ := path.Match(pattern[0], names[0])
	return matched && startsWith(names[1:], pattern[1:])
}
