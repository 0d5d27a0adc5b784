// Package argocd reads what Argo CD tells a config management plugin.
// https://argo-cd.readthedocs.io/en/stable/operator-manual/config-management-plugins/
package argocd

import (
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

// App is the Application that manifests are asked for.
type App struct {
	// Root is the folder that holds the repository, or as much of it as was sent.
	Root string
	// Target is nil where Argo CD gave no version.
	Target *capabilities.Target
	// APIVersions are served beyond what the target's release serves by default.
	APIVersions []string

	Chart           render.Options
	Enable, Disable []string
	// DedupeSync is how Argo CD is to sync an object that was deduped.
	DedupeSync string
	// HelmVersion is the major version of Helm to render as, or 0 where none was given.
	HelmVersion int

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
	root, unsent := findRoot(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	app := &App{
		Root:        root,
		DedupeSync:  duplicates.SyncAuto,
		APIVersions: config.SplitList(getenv("KUBE_API_VERSIONS")),
		Chart: render.Options{
			ReleaseName:  releaseName(getenv("ARGOCD_APP_NAME")),
			Namespace:    getenv("ARGOCD_APP_NAMESPACE"),
			IncludeCRDs:  true,
			Dependencies: render.BuildDependencies,
			Root:         root,
		},
	}
	if version := getenv("KUBE_VERSION"); version != "" {
		target, err := capabilities.ForVersion(version)
		if err != nil {
			return nil, fmt.Errorf("KUBE_VERSION: %w", err)
		}
		// Argo CD lists only what can be watched, so its list adds and never removes.
		app.Target = target.WithAPIVersions(app.APIVersions...)
	}
	if err := app.readParameters(getenv("ARGOCD_APP_PARAMETERS")); err != nil {
		return nil, err
	}
	for i, file := range app.Chart.Values.Files {
		app.Chart.Values.Files[i] = valuesPath(file, root, unsent)
	}
	return app, nil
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

// valuesPath reads an absolute path from the repository's root, as Argo CD's own
// Helm source does.
func valuesPath(file, root, unsent string) string {
	if !strings.HasPrefix(file, "/") {
		return file
	}
	relative, err := filepath.Rel(unsent, file)
	if err != nil {
		return file
	}
	return filepath.Join(root, relative)
}
