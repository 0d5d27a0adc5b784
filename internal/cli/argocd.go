package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/files/confine"
)

func argocdCommand() command {
	return command{
		name:    "argocd",
		args:    "generate",
		summary: "print an app's repaired manifests, as Argo CD's plugin",
		doc: `Print the repaired manifests of the working folder, which holds a chart or plain manifests.

Argo CD runs this command as a config management plugin. It passes the target, the
release and the Application's parameters in environment variables. No file outside the
repository is read.`,
		examples: `# Run this in the app's folder to see what Argo CD would get.
KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop \
ARGOCD_APP_SOURCE_PATH=apps/web chartshim argocd generate`,
		words:  func() []string { return []string{"generate"} },
		shared: allFlags,
		shows:  []string{"config", "fail-on"},
		setup:  plain(runArgoCD),
	}
}

func runArgoCD(ctx context.Context, p *process, args []string) error {
	if len(args) != 1 || args[0] != "generate" {
		return errors.New("argocd has one command: chartshim argocd generate")
	}
	// Argo CD puts this prefix before the names in an Application's plugin.env.
	for _, entry := range p.environ {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ARGOCD_ENV_CHARTSHIM_") {
			return fmt.Errorf("%s in the Application's env would do nothing: use a parameter, or %s", strings.TrimPrefix(name, "ARGOCD_ENV_"), config.FileName)
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	app, err := argocd.Load(p.getenv, dir)
	if err != nil {
		return err
	}
	repository, err := confine.Open(app.Root)
	if err != nil {
		return err
	}
	defer repository.Close()

	s, err := p.settings(surroundings{
		readFile: func(path string) ([]byte, error) { return repository.ReadFile(path, maxSettingsFile) },
		overlay:  config.Config{Enable: app.Enable, Disable: app.Disable, APIVersions: app.APIVersions},
		target:   app.Target,
	})
	if err != nil {
		return err
	}
	s.options.ArgoCD, s.options.DedupeSync = true, app.DedupeSync
	s.options.Release = app.Chart.ReleaseName
	app.Chart.Namespace = cmp.Or(s.namespace, app.Chart.Namespace)
	app.Chart.HelmVersion = app.HelmVersion
	target, err := s.target(ctx)
	if errors.Is(err, errNoTarget) {
		return errors.New("no target: Argo CD set no KUBE_VERSION, and no " + config.FileName + " gives a kubeVersion")
	}
	if err != nil {
		return err
	}
	stream, err := s.appManifests(ctx, app, repository, target)
	if err != nil {
		return err
	}
	if stream, err = s.repair("the app's manifests", stream, target); err != nil {
		return err
	}
	return p.write(stream)
}

func (s *settings) appManifests(ctx context.Context, app *argocd.App, repository *confine.Files, target *capabilities.Target) ([]byte, error) {
	limits := s.options.Limits
	if !argocd.IsChart(repository) {
		return app.Manifests(repository, limits, s.process.warn)
	}
	rendered, err := s.render(ctx, ".", target, app.Chart)
	if err != nil {
		return nil, err
	}
	return rendered.Stream, argocd.RequireObjects(rendered.Stream, limits)
}
