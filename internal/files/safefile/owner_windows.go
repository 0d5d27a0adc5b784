package safefile

import (
	"errors"
	"io/fs"
	"os"
)

// A FileInfo on Windows tells neither links nor owner. A new file takes its
// folder's permissions.

func hasHardLinks(fs.FileInfo) bool { return false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func cannotReplace(err error) bool { return errors.Is(err, fs.ErrPermission) }
