package check

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/report"
	charttemplate "github.com/chartshim/chartshim/internal/template"
)

// runPlugin gives a release the stream that Argo CD's plugin would repair, and the rules that it would use.
func (c *checker) runPlugin(ctx context.Context, r *release) error {
	app := r.Plugin
	repository, err := confine.Open(app.Root)
	if err != nil {
		return err
	}
	defer repository.Close()
	settings, err := c.Plugin(app, repository)
	if err != nil {
		return err
	}
	settings.Repair.Schemas, r.accepts = c.Repair.Schemas, settings.Accepts
	rendered := &charttemplate.Chart{Result: &render.Result{}, Rules: settings.Repair}
	if !app.IsChart(repository) {
		rendered.Stream, err = app.Manifests(repository, c.limits(), func(warnings ...string) {
			for _, warning := range warnings {
				c.Warn(r.file + ": " + r.Label() + ": " + warning)
			}
		})
	} else if rendered, err = c.renderChart(ctx, app.Dir, app.Chart, settings.Repair); err == nil {
		err = argocd.RequireObjects(rendered.Stream, c.limits())
	}
	if err == nil {
		r.chart = rendered
	}
	return err
}

// tellOfManifests reports what the plugin finds in plain manifests, where the check of their files has not.
func (c *checker) tellOfManifests(r *release, result *engine.Result) {
	c.matched = append(c.matched, result.Matched()...)
	for _, f := range result.Told() {
		file := r.file
		if f.Source != "" {
			file = c.nameOf(realPath(filepath.Join(r.Plugin.Dir, f.Source)))
		}
		if !c.excluded.match(file) && !slices.ContainsFunc(c.report.Told(), func(told report.Finding) bool {
			return told.File == file && told.Rule == f.Rule && told.Ref == f.Ref && told.Outcome == f.Outcome
		}) {
			f.Line, f.Source = 0, ""
			c.report.Add(report.Finding{Finding: f, File: file, Accepted: r.accepts(f),
				InRelease: report.InRelease{Release: r.Render.ReleaseName, ReleaseNamespace: r.Render.Namespace}})
		}
	}
}
