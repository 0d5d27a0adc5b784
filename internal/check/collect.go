package check

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/check/kustomize"
	"github.com/chartshim/chartshim/internal/check/releases"
	"github.com/chartshim/chartshim/internal/files/safefile"
)

// input is one file or chart to examine.
type input struct {
	path  string
	chart bool
	// named says that the user gave this path, not a folder above it.
	named bool
}

func (in input) name() string {
	if in.path == Stdin {
		return stdinName
	}
	return in.path
}

// collect turns paths into inputs, each once, however many ways lead to it.
func (c *checker) collect(paths []string) []input {
	var inputs []input
	for _, given := range paths {
		found, err := c.expand(given)
		if err != nil {
			c.fail(given, safefile.Cause(err))
		}
		inputs = append(inputs, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(inputs, func(in input) bool {
		key := realPath(in.path)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func (c *checker) expand(given string) ([]input, error) {
	if given == Stdin {
		return []input{{path: Stdin, named: true}}, nil
	}
	info, err := os.Stat(given)
	if err != nil {
		return nil, err
	}
	if given = filepath.Clean(given); given == Stdin {
		given = "." + string(filepath.Separator) + given
	}
	if c.excluded.match(given) {
		return nil, nil
	}
	if chart := chartOf(given); chart != "" {
		return []input{{path: chart, chart: true}}, nil
	}
	if info.IsDir() {
		return c.walk(given), nil
	}
	if c.Fix && !info.Mode().IsRegular() {
		return nil, errors.New("--fix needs a regular file")
	}
	return []input{{path: given, chart: strings.HasSuffix(given, ".tgz"), named: true}}, nil
}

// walk finds the charts in a folder, and the YAML and JSON files outside them.
// It follows a link to a file, but not one to a folder.
func (c *checker) walk(dir string) []input {
	if isChart(dir) {
		return []input{{path: dir, chart: true}}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		c.fail(dir, safefile.Cause(err))
	}
	var inputs []input
	for _, entry := range entries {
		name, below := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case isTuckedAway(name), c.excluded.match(below):
		case entry.IsDir():
			inputs = append(inputs, c.walk(below)...)
		case !kustomize.IsFile(name) && !releases.IsHelmfile(below) && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
		case entry.Type().IsRegular():
			inputs = append(inputs, input{path: below})
		case entry.Type()&fs.ModeSymlink != 0:
			// What leads into a chart is not ours to edit.
			if info, err := os.Stat(below); err != nil {
				c.fail(below, safefile.Cause(err))
			} else if info.Mode().IsRegular() && chartOf(below) == "" {
				inputs = append(inputs, input{path: below})
			}
		}
	}
	return inputs
}
