package exec

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
)

// MajorOf tells Helm's CLI by how a program was built, whatever its name. It is 0 for any other program.
func MajorOf(program string) int {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return 0
	}
	return map[string]int{"helm.sh/helm/v3/cmd/helm": 3, "helm.sh/helm/v4/cmd/helm": 4}[info.Path]
}

// InstallPlugin makes this program Helm 4's post-renderer chartshim, in a directory of plugins. For "", that is Helm's own, unless a
// Helm 3 is on PATH: that loads no plugin at all beside one of Helm 4's. It returns the HELM_PLUGINS that Helm 4 then needs, if any.
func (h *Helm) InstallPlugin(ctx context.Context, directory string) (file, pluginPath string, err error) {
	self, err := os.Executable()
	if _, listErr := h.installedPlugins(ctx); err != nil || listErr != nil {
		return "", "", cmp.Or(err, listErr)
	}
	helms := filepath.SplitList(h.pluginPath)
	if len(helms) == 0 {
		return "", "", errors.New("helm names no directory for its plugins")
	}
	if directory == "" {
		if directory = helms[0]; h.seesHelm3() {
			directory = filepath.Clean(directory) + "-v4"
		}
	}
	if directory, err = filepath.Abs(directory); err != nil {
		return "", "", err
	}
	if !slices.Contains(helms, directory) {
		pluginPath = h.pluginPath + string(filepath.ListSeparator) + directory
	}
	// A package manager's link outlasts an update, and the file behind it does not.
	if linked := h.onPath("chartshim"); len(linked) > 0 && IsSelf(linked[0]) {
		self = linked[0]
	}
	own := filepath.Join(directory, "chartshim")
	program, file := filepath.Join(own, filepath.Base(self)), filepath.Join(own, "plugin.yaml")
	if info, err := os.Lstat(own); err == nil && !info.IsDir() {
		return "", "", errors.New("a plugin of that name is installed already: run `helm plugin uninstall chartshim` first")
	}
	if err := os.MkdirAll(own, 0o750); err != nil {
		return "", "", err
	}
	// Helm splits a command at spaces before it expands variables, so the program goes by a link beside the file.
	if program != self {
		_ = os.Remove(program)                                          // there may be none
		if symlinkErr := os.Symlink(self, program); symlinkErr != nil { // Windows may not allow that
			if err := os.Link(self, program); err != nil {
				return "", "", errors.Join(symlinkErr, err)
			}
		}
	}
	return file, pluginPath, safefile.Write(file, postRendererPlugin("chartshim", "${HELM_PLUGIN_DIR}/"+filepath.Base(self)))
}

func (h *Helm) seesHelm3() bool {
	return slices.ContainsFunc(append(h.onPath("helm"), h.path), func(program string) bool { return MajorOf(program) == 3 })
}

// onPath returns the files on PATH whose names start with a prefix.
func (h *Helm) onPath(prefix string) (files []string) {
	for _, directory := range filepath.SplitList(h.Getenv("PATH")) {
		entries, _ := os.ReadDir(directory) // PATH may name one that is not there
		for _, entry := range entries {
			if filepath.IsAbs(directory) && strings.HasPrefix(entry.Name(), prefix) {
				files = append(files, filepath.Join(directory, entry.Name()))
			}
		}
	}
	return files
}
