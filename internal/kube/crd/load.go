package crd

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chartshim/chartshim/internal/files/safefile"
)

// MaxFile is the size of the largest file of CRDs that is read.
const MaxFile = 256 << 20

// Load returns the CRDs in a file, or in the YAML and JSON files in and below a
// folder. It passes over other objects, but there has to be a CRD.
func Load(path string) ([]*Definition, error) {
	var all []*Definition
	add := func(path string, read func(string, int) ([]byte, error)) error {
		text, err := read(path, MaxFile)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", path, safefile.Cause(err))
		}
		found, err := File{Name: path, Text: text}.All()
		all = append(all, found...)
		return err
	}
	var err error
	if info, _ := os.Stat(path); info == nil || !info.IsDir() {
		err = add(path, safefile.Read)
	} else {
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
				return err
			}
			return add(filepath.Join(path, name), safefile.ReadRegular)
		})
	}
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no %s", path, Kind)
	}
	return all, err
}
