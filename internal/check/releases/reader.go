package releases

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Reader reads the declarations of one run. It has to be closed.
type Reader struct {
	target *capabilities.Target
	// defaults are what the user chose for all charts. A deployer overrides them.
	defaults render.Options
	download func(remote) (path string, err error)

	// scratch holds unpacked charts and generated artifacts, and made each by what it was made from.
	scratch string
	made    map[string]madeFolder
	// origins has the file in the repository that a file of an artifact is a copy of.
	origins map[string]string
	// filled has the variables that went into an object.
	filled map[*tree.Node][]variable
}

type madeFolder struct {
	dir string
	err error
}

// NewReader returns a reader that downloads charts only with fetch.
func NewReader(ctx context.Context, target *capabilities.Target, defaults render.Options, fetch bool) *Reader {
	defaults.ReleaseName, defaults.Values, defaults.IncludeCRDs = "", render.Values{}, true
	return &Reader{
		target: target, defaults: defaults, download: downloader(ctx, fetch, cmp.Or(defaults.HelmVersion, 4)),
		made: map[string]madeFolder{}, origins: map[string]string{}, filled: map[*tree.Node][]variable{},
	}
}

// Close removes the folders that it made.
func (rd *Reader) Close() {
	if rd.scratch != "" {
		_ = os.RemoveAll(rd.scratch) // nothing depends on it
	}
}

// Origin returns the file in the repository that a path stands for.
func (rd *Reader) Origin(path string) string { return cmp.Or(rd.origins[path], path) }

// folder returns the real path of a temporary folder, which is filled once for each key.
func (rd *Reader) folder(key string, fill func(dir string) error) (string, error) {
	if made, known := rd.made[key]; known {
		return made.dir, made.err
	}
	var err error
	if rd.scratch == "" {
		if rd.scratch, err = os.MkdirTemp("", "chartshim-check-"); err != nil {
			return "", brokenError{err}
		}
	}
	dir, err := os.MkdirTemp(rd.scratch, "")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", brokenError{err}
	}
	rd.made[key] = madeFolder{dir, fill(dir)}
	return dir, rd.made[key].err
}
