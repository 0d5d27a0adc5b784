// Package argocd reads what Argo CD tells a config management plugin.
// https://argo-cd.readthedocs.io/en/stable/operator-manual/config-management-plugins/
package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// PluginName is how an Application names the plugin.
const PluginName = "chartshim"

// App is the Application that manifests are asked for.
type App struct {
	Checkout
	// Target is nil where Argo CD gave no version.
	Target *capabilities.Target

	// Chart has a HelmVersion of 0 where none was given.
	Chart render.Options
	// Config has the parameters that override the config file.
	Config config.Config
	// Lookup has the files and folders whose objects the chart can look up.
	Lookup []string
	// DedupeSync is how Argo CD is to sync an object that was deduped.
	DedupeSync string

	// recurse takes plain manifests from subfolders too.
	recurse bool
	// chartOnly names a parameter that was given and means nothing without a chart.
	chartOnly string
}

// Load reads Argo CD's variables. dir is the working folder: the app's source.
func Load(getenv func(name string) string, dir string) (*App, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	var parameters []Parameter
	if encoded := strings.TrimSpace(getenv("ARGOCD_APP_PARAMETERS")); encoded != "" && json.Unmarshal([]byte(encoded), &parameters) != nil {
		return nil, errors.New("ARGOCD_APP_PARAMETERS is not a JSON list of {name, string | array | map}")
	}
	root, unsent := findRoot(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	return New(getenv, Checkout{Dir: dir, Root: root, unsent: unsent}, parameters)
}

// New returns the Application that Argo CD's variables and some parameters describe.
func New(getenv func(name string) string, in Checkout, parameters []Parameter) (*App, error) {
	app := &App{
		Checkout:   in,
		DedupeSync: duplicates.SyncAuto,
		Config:     config.Config{APIVersions: config.SplitList(getenv("KUBE_API_VERSIONS"))},
		Chart: render.Options{
			ReleaseName:  releaseName(getenv("ARGOCD_APP_NAME")),
			Namespace:    getenv("ARGOCD_APP_NAMESPACE"),
			IncludeCRDs:  true,
			Dependencies: render.BuildDependencies,
			Root:         in.Root,
		},
	}
	if version := getenv("KUBE_VERSION"); version != "" {
		target, err := capabilities.ForVersion(version)
		if err != nil {
			return nil, fmt.Errorf("KUBE_VERSION: %w", err)
		}
		// Argo CD lists only what can be watched, so its list adds and never removes.
		app.Target = target.WithAPIVersions(app.Config.APIVersions...)
	}
	return app, (&reader{App: app, getenv: getenv}).read(parameters)
}

// CheckEnv refuses an entry of an Application's plugin.env that looks like a setting of ours.
func CheckEnv(name string) error {
	if strings.HasPrefix(name, "CHARTSHIM_") {
		return fmt.Errorf("%s in the Application's env would do nothing: use a parameter, or %s", name, config.FileName)
	}
	return nil
}

// releaseName drops the namespace of an Application that is not in Argo CD's own.
func releaseName(appName string) string {
	if _, name, ok := strings.Cut(appName, "_"); ok {
		return name
	}
	return appName
}

// findRoot climbs from dir as far as it ends in the app's source path.
//
// No variable names the root, and .git may not be sent. The plugin server
// unpacks the repository into a folder with a random name, and runs the plugin
// in the source path under it. With manifest-generate-paths it gets only a
// subfolder of the repository, so the start of the path, unsent, can be absent:
// climbing by count would then reach other apps' repositories.
func findRoot(dir, sourcePath string) (root, unsent string) {
	root, unsent = dir, path.Clean("/"+sourcePath)
	if slices.Contains(strings.Split(path.Clean(sourcePath), "/"), "..") {
		return dir, "/"
	}
	for unsent != "/" && path.Base(unsent) == filepath.Base(root) {
		root, unsent = filepath.Dir(root), path.Dir(unsent)
	}
	return root, unsent
}
