package check

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
		for path != filepath.Dir(path) && !isRepository(path) {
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

func isRepository(dir string) bool { return exists(filepath.Join(dir, ".git")) }

// rootOf returns the real path of a file's git repository, or else of the working folder.
func rootOf(file string) string {
	for dir := range foldersAbove(realPath(file)) {
		if isRepository(dir) {
			return dir
		}
	}
	return realPath(".")
}

// isTuckedAway reports whether a search passes over a file or a folder.
func isTuckedAway(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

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
