package exec

import (
	"os"
	"path/filepath"
)

// TempDir makes a folder that only this user can read, and that Close removes.
func (h *Helm) TempDir() (string, error) {
	if h.folder == "" {
		base, err := filepath.Abs(os.TempDir())
		if err != nil {
			return "", err
		}
		if h.folder, err = os.MkdirTemp(base, "chartshim-"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(h.folder, "")
}

// TempFile writes a file into such a folder, and returns its path.
func (h *Helm) TempFile(name string, data []byte) (string, error) {
	folder, err := h.TempDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, name)
	return path, os.WriteFile(path, data, 0o600)
}

// Close removes the temporary files.
func (h *Helm) Close() error {
	if h.folder == "" {
		return nil
	}
	return os.RemoveAll(h.folder)
}
