// Package render turns a Helm chart into a stream of manifests, with no cluster
// and no Helm binary. Unlike `helm template`, it shows the chart exactly the
// version and the APIs of a given target.
//
// Helm's engine writes a few warnings to the standard library's logger, and
// those can quote values. A program that must not print them redirects it.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
)

// Result is a rendered chart.
type Result struct {
	// Stream is what `helm template` prints: CRDs, objects in their order of
	// installation, then hooks. It is not yet repaired.
	Stream []byte
	// Sources lists once each name that a "# Source:" comment in Stream gives,
	// such as "app/charts/db/templates/service.yaml".
	Sources  []string
	Warnings []string
}

// Chart renders a chart for target. The chart is the path of a folder or an
// archive, REPOSITORY/NAME, a URL, an oci:// reference, or a name in
// options.Source.Repository.
//
// Only a remote chart or dependency is fetched. For that, Helm's repositories,
// credentials and downloader plugins are used, as its HELM_ variables locate them.
func Chart(ctx context.Context, chart string, target *capabilities.Target, options Options) (*Result, error) {
	if target == nil {
		return nil, errors.New("a chart needs a target to be rendered for")
	}
	options.ReleaseName = cmp.Or(options.ReleaseName, "release-name")
	options.Namespace = cmp.Or(options.Namespace, "default")
	if err := chartutil.ValidateReleaseName(options.ReleaseName); err != nil {
		return nil, fmt.Errorf("release name %q must be at most 53 lower-case letters, digits, '-' and '.'", options.ReleaseName)
	}
	files, err := confine.Open(options.Root)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	r := &renderer{Options: options, files: files, source: chartsource.New(chartsource.Options(options.Source), files)}
	result, err := r.render(ctx, chart, target)
	if err != nil {
		return nil, withoutValues(err, r.values)
	}
	return result, nil
}

// renderer is the state of one call of Chart.
type renderer struct {
	Options
	files  *confine.Files
	source *chartsource.Client

	// values are those known so far, which no error may show.
	values   chartutil.Values
	warnings []string
}

func (r *renderer) render(ctx context.Context, ref string, target *capabilities.Target) (*Result, error) {
	loaded, err := r.load(ctx, ref)
	if err != nil {
		return nil, err
	}
	seen := r.capabilities(target)
	if required := loaded.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, seen.KubeVersion.Version) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", required, seen.KubeVersion.Version)
	}
	if r.values, err = r.givenValues(ctx); err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, r.values); err != nil {
		return nil, err
	}
	release := chartutil.ReleaseOptions{Name: r.ReleaseName, Namespace: r.Namespace, Revision: 1, IsInstall: !r.IsUpgrade, IsUpgrade: r.IsUpgrade}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, r.values, release, seen, true)
	if err != nil {
		return nil, err
	}
	if r.values, err = top.Table("Values"); err != nil {
		return nil, err
	}
	if !r.SkipSchemaValidation {
		if err := r.checkSchemas(ctx, loaded, r.values); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rendered, err := engine.Engine{EnableDNS: r.EnableDNS}.Render(loaded, top)
	if err != nil {
		return nil, err
	}
	return r.assemble(loaded, rendered)
}

func (r *renderer) load(ctx context.Context, ref string) (*chart.Chart, error) {
	loaded, err := r.source.Load(ctx, ref)
	if err != nil {
		return nil, err
	}
	if kind := loaded.Metadata.Type; kind != "" && kind != "application" {
		return nil, fmt.Errorf("%s is a %s chart, which renders nothing of its own", loaded.Name(), kind)
	}
	if loaded.Metadata.Deprecated {
		r.warn("chart %s is deprecated", loaded.Name())
	}
	if loaded.Dir != "" && r.Source.Repository != "" {
		r.warn("%s is a folder here, so the repository was not asked", loaded.Dir)
	}
	switch missing := loaded.Missing(); {
	case len(missing) == 0:
	case r.Dependencies == BuildDependencies:
		err = r.source.Build(ctx, loaded)
	case r.Dependencies == UpdateDependencies:
		loaded, err = r.source.Update(ctx, loaded)
	default:
		err = fmt.Errorf("dependencies of %s are missing in charts/: %s; run `helm dependency build`", loaded.Name(), strings.Join(missing, ", "))
	}
	if err != nil {
		return nil, err
	}
	sortSubcharts(loaded.Chart)
	return loaded.Chart, nil
}

// sortSubcharts settles what Helm's loader leaves to chance: the order of CRDs
// for subcharts that Chart.yaml does not list, and which of several versions a
// range takes. That is the newest, as in a lock file.
func sortSubcharts(parent *chart.Chart) {
	slices.SortFunc(parent.Dependencies(), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), versionOf(b).Compare(versionOf(a)))
	})
	for _, sub := range parent.Dependencies() {
		sortSubcharts(sub)
	}
}

func versionOf(loaded *chart.Chart) *semver.Version {
	version, _ := semver.NewVersion(loaded.Metadata.Version) // the loader has checked it
	return cmp.Or(version, &semver.Version{})
}

func (r *renderer) capabilities(target *capabilities.Target) *chartutil.Capabilities {
	seen := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: target.KubeVersion(), Major: "1", Minor: strconv.Itoa(target.Minor())},
		APIVersions: target.APIVersions(),
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	if r.KeepKubeVersion {
		seen.KubeVersion.Version = target.ServerVersion()
	}
	// The SDK knows only its minor version; a released Helm has the patch linked in.
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if strings.HasPrefix(module.Path, "helm.sh/helm/") {
				seen.HelmVersion.Version = module.Version
			}
		}
	}
	return seen
}

func (r *renderer) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
