package template

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/report"
)

// Write writes a file for each source under dir/folder, and returns Helm's
// listing of them. No file is replaced until all are written, and no name or
// symlink leads out of dir.
func (o *Output) Write(dir, folder string) (listing []byte, err error) {
	var names []string
	files := map[string][]byte{}
	for _, p := range o.parts {
		name := filepath.Join(folder, filepath.FromSlash(p.source))
		if files[name] == nil {
			names = append(names, name)
		}
		files[name] = append(files[name], p.text...)
		listing = fmt.Appendf(listing, "wrote %s\n", report.Escape(dir+string(filepath.Separator)+name))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	draft := ".chartshim-" + rand.Text()
	if err := root.Mkdir(draft, 0o700); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", dir, safefile.Cause(err))
	}
	defer func() { err = errors.Join(err, root.RemoveAll(draft)) }()
	drafted := func(i int) string { return filepath.Join(draft, fmt.Sprint(i)) }
	for _, step := range []func(i int, name string) error{
		func(_ int, name string) error { return root.MkdirAll(filepath.Dir(name), 0o755) },
		func(i int, name string) error { return root.WriteFile(drafted(i), files[name], 0o666) },
		func(i int, name string) error { return root.Rename(drafted(i), name) },
	} {
		for i, name := range names {
			if err := step(i, name); err != nil {
				return nil, fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), safefile.Cause(err))
			}
		}
	}
	return listing, nil
}
