// Package render renders a chart on Helm's library. The public package of that name
// is its front, and documents what the two share.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/chartsource"
	"github.com/chartshim/chartshim/internal/helm/gated"
	"github.com/chartshim/chartshim/internal/helm/redact"
	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
)

// Result is a rendered chart.
type Result struct {
	Stream            []byte
	Sources, Warnings []string
	UnmetKubeVersion  string

	// Name is the chart's.
	Name string
	// CRDs has the files of crds/, of the chart and its subcharts, as one stream,
	// whether or not Stream includes them.
	CRDs []byte
	// Under Options.Ungate, GoneAPIs are those that the templates ask for and the target has
	// lost. Where there are any, Ungated is Stream as it would be with them, or nil if that fails.
	GoneAPIs []string
	Ungated  []byte
	// Chart has the subcharts that are on.
	Chart *chart.Chart
	// Again renders Stream anew, with further arguments of --set-string. It fetches nothing.
	Again func(ctx context.Context, set []string) ([]byte, error)
	// Unused is the advice that Options.FindUnused asks for.
	Unused []engine.Finding
	// Fault explains a document that Helm prints but cannot install, if there is one.
	Fault error
}

// Chart renders a chart for target.
func Chart(ctx context.Context, chart string, target *capabilities.Target, options Options) (*Result, error) {
	if target == nil {
		return nil, errors.New("a chart needs a target to be rendered for")
	}
	options.HelmVersion = cmp.Or(options.HelmVersion, 3)
	library, known := libraries[options.HelmVersion]
	if !known {
		return nil, fmt.Errorf("cannot render as Helm %d: the Helm version must be 3 or 4", options.HelmVersion)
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
	source := chartsource.New(options.Source, files, options.HelmVersion)
	options.Secrets = slices.Clip(options.Secrets)
	r := &renderer{Options: options, helm: library, files: files, source: source}
	result, err := r.render(ctx, chart, target)
	if r.lookupErr != nil {
		return nil, r.lookupErr // inside Helm's error, its cause would be hidden
	}
	if err != nil {
		if text := redact.Message(err.Error(), r.hidden()); text != err.Error() {
			err = errors.New(text) // what it wraps holds the value too
		}
		err = cmp.Or(r.explained(err), err)
	}
	return result, err
}

// renderer is the state of one call of Chart.
type renderer struct {
	Options
	helm   library
	files  *confine.Files
	source *chartsource.Client

	// values are those known so far, which no error may show.
	values    table
	warnings  []string
	lookupErr error
	// given, chart and rendered are what there is so far to explain a failure with.
	given    table
	chart    *chart.Chart
	rendered map[string]string
}

func (r *renderer) render(ctx context.Context, ref string, target *capabilities.Target) (*Result, error) {
	loaded, err := r.load(ctx, ref)
	if err != nil {
		return nil, err
	}
	seen, err := r.shown(target)
	if err != nil {
		return nil, err
	}
	kubeVersion := seen.kubeVersion
	var unmet string
	if required := loaded.Metadata.KubeVersion; required != "" && !r.helm.meets(required, kubeVersion) {
		if !r.IgnoreKubeVersion {
			return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s; to go on all the same, use --ignore-kube-version, or ignoreKubeVersion in the config file", required, kubeVersion)
		}
		unmet = required
	}
	if r.values, err = r.givenValues(ctx); err != nil {
		return nil, err
	}
	var unused []engine.Finding
	if r.FindUnused { // before the subcharts that are off are dropped
		unused = unusedvalue.Find(loaded, unusedvalue.Values{Given: r.values, Written: r.Written})
	}
	prepared, err := r.helm.prepare(loaded, r.values, setting{
		release:   chartutil.ReleaseOptions{Name: r.ReleaseName, Namespace: r.Namespace, Revision: 1, IsInstall: !r.IsUpgrade, IsUpgrade: r.IsUpgrade},
		shown:     seen,
		lookup:    r.lookupFunc(ctx),
		enableDNS: r.EnableDNS,
	})
	if err != nil {
		return nil, err
	}
	r.given, r.values, r.chart = r.values, prepared.values, prepared.chart
	if !r.SkipSchemaValidation {
		if err := checkSchemas(prepared.chart, r.values); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if r.rendered, err = prepared.execute(ctx, seen.apiVersions); err != nil {
		return nil, err
	}
	result, err := r.assemble(prepared.chart, r.rendered)
	if err != nil {
		return nil, err
	}
	result.Chart, result.Again, result.Unused = prepared.chart, r.againWith(prepared, r.given, seen.apiVersions), unused
	result.Name, result.CRDs, result.UnmetKubeVersion = prepared.chart.Name(), joinCRDs(prepared.chart), unmet
	if !r.Ungate {
		return result, nil
	}
	if result.GoneAPIs = gated.GoneAPIs(gated.Templates(prepared.chart), target); len(result.GoneAPIs) > 0 {
		if rendered, err := prepared.execute(ctx, seen.with(result.GoneAPIs, target)); err == nil {
			if ungated, err := r.assemble(prepared.chart, rendered); err == nil {
				result.Ungated = ungated.Stream
			}
		}
	}
	return result, nil
}

func (r *renderer) load(ctx context.Context, ref string) (*chart.Chart, error) {
	loaded, err := r.source.Load(ctx, ref)
	if err != nil {
		return nil, err
	}
	if version := loaded.Metadata.APIVersion; r.HelmVersion == 4 && version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return nil, fmt.Errorf("%s has apiVersion %q in Chart.yaml, and Helm 4 renders only v1 and v2", loaded.Name(), version)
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
		err = fmt.Errorf("dependencies of %s are %w: %s; run `helm dependency build`", loaded.Name(), chartsource.ErrMissing, strings.Join(missing, ", "))
	}
	if err != nil {
		return nil, err
	}
	if r.DefaultValues != nil {
		loaded.Values = copyOf(r.DefaultValues)
	}
	if len(loaded.Hidden) > 0 {
		r.warn("the .helmignore of %s hides %s in charts/ from Helm: write /*.tgz there, in place of *.tgz", loaded.Name(), strings.Join(loaded.Hidden, ", "))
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

func (r *renderer) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
