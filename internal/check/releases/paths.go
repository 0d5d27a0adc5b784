package releases

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
)

const (
	chartFile   = "Chart.yaml"
	largestFile = 16 << 20
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// isChart reports whether a path is a chart's folder or archive.
func isChart(path string) bool {
	return exists(filepath.Join(path, chartFile)) || strings.HasSuffix(path, ".tgz") && exists(path)
}

// within finds a source's path in the repository at root.
func within(root, path string) (string, error) {
	found, err := filepath.EvalSymlinks(filepath.Join(root, path))
	if relative, _ := filepath.Rel(root, found); err != nil || !filepath.IsLocal(relative) {
		return "", elsewhere(path)
	}
	return found, nil
}

// inCheckout is within for the repository at a URL. A path that exists here is taken to
// be meant, since forks and mirrors have other URLs. But every repository has a root.
func inCheckout(root, url, path string) (string, error) {
	found, err := within(root, path)
	if found == root && isOtherRepository(root, url) {
		return "", elsewhere(".")
	}
	return found, err
}

func elsewhere(path string) error {
	return fmt.Errorf("its path %s is not in this repository; check the one that holds it", path)
}

// isOtherRepository reports whether the checkout has remotes, and none has the name that a URL ends in.
func isOtherRepository(root, url string) bool {
	nameOf := func(url string) string {
		url = strings.TrimSuffix(strings.TrimRight(url, "/ \r\n"), ".git")
		return strings.ToLower(url[strings.LastIndexAny(url, "/:")+1:])
	}
	config, _ := safefile.ReadRegular(filepath.Join(root, ".git", "config"), largestFile) // with none, nothing is known
	var names []string
	for line := range strings.Lines(string(config)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "url" {
			names = append(names, nameOf(value))
		}
	}
	return url != "" && len(names) > 0 && !slices.Contains(names, nameOf(url))
}
