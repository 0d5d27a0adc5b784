package exec

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Helm 4 takes as a post-renderer only a plugin. It splits a command at spaces
// before it expands variables, so the binary's path goes in one.
const (
	callbackPlugin   = "chartshim-callback"
	callbackVariable = "HELM_CHARTSHIM_BIN"
)

func postRendererPlugin(name, command string) []byte {
	return fmt.Appendf(nil, "apiVersion: v1\ntype: postrenderer/v1\nname: %s\nversion: 1.0.0\nruntime: subprocess\nruntimeConfig:\n  platformCommand:\n    - command: %q\n", name, command)
}

// installedPlugins returns the folder of each of the user's plugins.
func (h *Helm) installedPlugins(ctx context.Context) ([]string, error) {
	if h.pluginPath == "" {
		answer, err := h.Ask(ctx, "env", "HELM_PLUGINS")
		if err != nil {
			return nil, err
		}
		h.pluginPath = strings.TrimSpace(string(answer))
	}
	var plugins []string
	for _, folder := range filepath.SplitList(h.pluginPath) {
		folder, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		entries, _ := os.ReadDir(folder) // as in Helm, a missing folder has no plugins
		for _, entry := range entries {
			plugins = append(plugins, filepath.Join(folder, entry.Name()))
		}
	}
	return plugins, nil
}

// lendPlugin makes a program a post-renderer for Helm's later runs, and returns its name.
func (h *Helm) lendPlugin(ctx context.Context, program string) (string, error) {
	installed, err := h.installedPlugins(ctx)
	if err != nil {
		return "", err
	}
	folder, err := h.TempDir()
	if err != nil {
		return "", err
	}
	// Helm finds downloaders only if HELM_PLUGINS is a single folder, so the
	// user's plugins are linked beside ours. Windows may not allow that.
	path := folder
	for _, plugin := range installed {
		if err := os.Symlink(plugin, filepath.Join(folder, filepath.Base(plugin))); err != nil && !os.IsExist(err) {
			path = folder + string(filepath.ListSeparator) + h.pluginPath
		}
	}
	own, err := os.MkdirTemp(folder, callbackPlugin)
	if err != nil {
		return "", err
	}
	h.setenv("HELM_PLUGINS", path)
	h.setenv(callbackVariable, program)
	return callbackPlugin, os.WriteFile(filepath.Join(own, "plugin.yaml"), postRendererPlugin(callbackPlugin, "${"+callbackVariable+"}"), 0o600)
}

type pluginFile struct {
	Name, Type, Runtime string
	RuntimeConfig       struct{ PlatformCommand []platformCommand }
}

type platformCommand struct {
	OS, Arch, Command string
	Args              []string
}

// fit ranks a command for this machine as Helm does. 0 is no fit.
func (c platformCommand) fit() int {
	switch sameOS := strings.EqualFold(c.OS, runtime.GOOS); {
	case sameOS && strings.EqualFold(c.Arch, runtime.GOARCH):
		return 3
	case sameOS && c.Arch == "":
		return 2
	case c.OS == "" && c.Arch == "":
		return 1
	}
	return 0
}

// pluginCommand returns how Helm 4 would run one of the user's post-renderers.
func (h *Helm) pluginCommand(ctx context.Context, name string) (words, environ []string, err error) {
	installed, err := h.installedPlugins(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, folder := range installed {
		var plugin pluginFile
		text, err := os.ReadFile(filepath.Join(folder, "plugin.yaml"))
		if err != nil || yaml.Unmarshal(text, &plugin) != nil || plugin.Name != name || plugin.Type != "postrenderer/v1" {
			continue
		}
		var best platformCommand
		bestFit := 0
		for _, command := range plugin.RuntimeConfig.PlatformCommand {
			if fit := command.fit(); fit > bestFit {
				best, bestFit = command, fit
			}
		}
		if plugin.Runtime != "subprocess" || best.Command == "" {
			return nil, nil, fmt.Errorf("post-renderer %s has no command for this machine, and only a subprocess plugin can run ahead of chartshim", name)
		}
		process := Process{Environ: slices.Concat(h.userEnviron, []string{"HELM_PLUGIN_NAME=" + name, "HELM_PLUGIN_DIR=" + folder})}
		for _, word := range append(strings.Split(best.Command, " "), best.Args...) {
			words = append(words, os.Expand(word, process.Getenv))
		}
		return words, process.Environ, nil
	}
	return nil, nil, fmt.Errorf("no post-renderer plugin is named %q; see `helm plugin list`", name)
}
