package chartsource

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"
)

// downloader is a Helm plugin that serves a URL scheme, such as s3:// or secrets://.
// https://helm.sh/docs/topics/plugins/#downloader-plugins
type downloader struct {
	name, dir string
	command   []string
}

func pluginFolders() string { return cmp.Or(os.Getenv("HELM_PLUGINS"), helmpath.DataPath("plugins")) }

func findDownloader(scheme string) (downloader, bool) {
	for _, folder := range filepath.SplitList(pluginFolders()) {
		files, _ := filepath.Glob(filepath.Join(folder, "*", "plugin.yaml"))
		for _, file := range files {
			var plugin struct {
				Name        string `json:"name"`
				Downloaders []struct {
					Command   string   `json:"command"`
					Protocols []string `json:"protocols"`
				} `json:"downloaders"`
			}
			if data, err := os.ReadFile(file); err != nil || yaml.Unmarshal(data, &plugin) != nil {
				continue // a broken plugin must not hide a sound one
			}
			for _, d := range plugin.Downloaders {
				if command := strings.Fields(d.Command); len(command) > 0 && slices.Contains(d.Protocols, scheme) {
					return downloader{plugin.Name, filepath.Dir(file), command}, true
				}
			}
		}
	}
	return downloader{}, false
}

func (c *Client) getWithPlugin(ctx context.Context, repo repository, address string) ([]byte, error) {
	scheme, _, ok := strings.Cut(address, "://")
	if !ok {
		return nil, errBadURL
	}
	plugin, found := findDownloader(scheme)
	if !found {
		return nil, fmt.Errorf("no Helm downloader plugin serves %s://", scheme)
	}
	args := slices.Concat(plugin.command[1:], []string{repo.CertFile, repo.KeyFile, repo.CAFile, address})
	command := exec.CommandContext(ctx, filepath.Join(plugin.dir, plugin.command[0]), args...)
	command.Env = append(os.Environ(),
		"HELM_BIN="+cmp.Or(os.Getenv("HELM_BIN"), "helm"),
		"HELM_CACHE_HOME="+helmpath.CachePath(),
		"HELM_CONFIG_HOME="+helmpath.ConfigPath(),
		"HELM_DATA_HOME="+helmpath.DataPath(),
		"HELM_PLUGINS="+pluginFolders(),
		"HELM_PLUGIN_NAME="+plugin.name,
		"HELM_PLUGIN_DIR="+plugin.dir,
		"HELM_PLUGIN_USERNAME="+repo.Username,
		"HELM_PLUGIN_PASSWORD="+repo.Password,
		"HELM_PLUGIN_PASS_CREDENTIALS_ALL="+strconv.FormatBool(repo.PassCredentials),
		"HELM_REGISTRY_CONFIG="+c.options.RegistryConfig,
		"HELM_REPOSITORY_CACHE="+c.options.RepositoryCache,
		"HELM_REPOSITORY_CONFIG="+c.options.RepositoryConfig,
	)
	var stderr strings.Builder
	command.Stderr = &stderr
	data, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w: %s", plugin.name, err, strings.TrimSpace(stderr.String()))
	}
	return data, nil
}
