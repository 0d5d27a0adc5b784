package check

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// layout tells what a file is part of, from the folders above it. So a file is
// treated alike whether it was named, as by pre-commit, or found in a folder.
type layout struct {
	// uses holds, by a kustomization's folder, what it does with each file.
	uses map[string]map[string]use
}

func newLayout() *layout { return &layout{uses: map[string]map[string]use{}} }

// realPath is the one name of a file: absolute, and through no symbolic link.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

// foldersAbove yields the folders that hold a real path, up to its repository's root.
func foldersAbove(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path != filepath.Dir(path) && !exists(filepath.Join(path, ".git")) {
			if path = filepath.Dir(path); !yield(path) {
				return
			}
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

const chartFile = "Chart.yaml"

func isChart(dir string) bool { return exists(filepath.Join(dir, chartFile)) }

// chartOf returns the folder of the chart that path is a part of, or "". For a
// part of a subchart, that is the outermost, whose values it is rendered with.
func chartOf(path string) string {
	resolved := realPath(path)
	if isChart(resolved) {
		return path
	}
	chart, part := "", resolved
	for dir := range foldersAbove(resolved) {
		if isChartPart(filepath.Base(part)) && isChart(dir) {
			chart = dir
		}
		part = dir
	}
	if chart == "" || filepath.IsAbs(path) {
		return chart
	}
	if relative, err := filepath.Rel(realPath("."), chart); err == nil {
		return relative
	}
	return chart
}

func isChartPart(name string) bool {
	parts := []string{"templates", "charts", "crds", "files", "ci", chartFile, "Chart.lock", "requirements.yaml"}
	return slices.Contains(parts, name) || strings.HasPrefix(name, "values")
}

// useOf returns what a kustomization above a file does with it.
func (l *layout) useOf(path string) use {
	if path == Stdin {
		return asManifest
	}
	resolved := realPath(path)
	for dir := range foldersAbove(resolved) {
		if _, known := l.uses[dir]; !known {
			l.uses[dir] = usesIn(dir)
		}
		if use := l.uses[dir][resolved]; use != asManifest {
			return use
		}
	}
	return asManifest
}
