// Package testfiles lays out folders for tests.
package testfiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files maps relative paths to contents. A content of "-> TARGET" makes a symlink.
type Files map[string]string

// Write puts files in a new folder, which it returns.
func Write(t testing.TB, layers ...Files) string {
	t.Helper()
	dir := t.TempDir()
	for _, files := range layers {
		WriteIn(t, dir, files)
	}
	return dir
}

// WriteIn puts files under dir.
func WriteIn(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
