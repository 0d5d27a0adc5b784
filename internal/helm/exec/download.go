package exec

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Download has Helm fetch a line's chart, and returns the archive's path. That is empty where
// Helm fails: the dry run then tells why, in the words of the user's own command.
//
// It runs `helm show`, which locates a chart with the same code as an install, into a cache of
// its own. `helm pull` differs: it sends --password to whichever host the index names.
func (h *Helm) Download(ctx context.Context, line Line) (string, error) {
	cache, err := h.TempDir()
	if err != nil {
		return "", err
	}
	show := Line{Command: "show", arguments: line.Only(fetchFlags + " " + fetchSwitches + " " + homeFlags)}
	cacheFlag := "content-cache"
	if h.Major < 4 { // which keeps archives beside the repositories' indexes
		cacheFlag = "repository-cache"
		if err := h.copyIndexes(ctx, line, cache); err != nil {
			return "", err
		}
	}
	_, err = h.Ask(ctx, show.Without(cacheFlag).With(Flag(cacheFlag, cache), Operand("chart"), Operand(strings.TrimSpace(line.Chart()))).Words()...)
	if _, failed := errors.AsType[*QuietError](err); failed {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var archive string
	err = filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, indexSuffix) && !strings.HasSuffix(path, ".prov") {
			archive = path
		}
		return err
	})
	return archive, err
}

const indexSuffix = "-index.yaml"

func (h *Helm) copyIndexes(ctx context.Context, line Line, into string) error {
	answer, err := h.Ask(ctx, Line{Command: "env", arguments: line.Only(homeFlags)}.With(Operand("HELM_REPOSITORY_CACHE")).Words()...)
	if err != nil {
		return err
	}
	cache := strings.TrimSpace(string(answer))
	entries, _ := os.ReadDir(cache) // Helm tells of an index that it lacks
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), indexSuffix) {
			continue
		}
		if index, err := os.ReadFile(filepath.Join(cache, entry.Name())); err == nil {
			if err := os.WriteFile(filepath.Join(into, entry.Name()), index, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
