package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/lookup"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/template"
)

func argocdCommand() command {
	return command{
		name:    "argocd",
		args:    "migrate|generate",
		summary: "move an Application to the Argo CD plugin, or be that plugin",
		doc: `migrate APP reads an Application and its live objects, and prints the plugin: source that equals
its helm: source. That source is safe to commit at once. With --fix, it repairs the live objects
first, unless a sync would then lose a value. It never edits the Application. The exit code is 1
if another step has to come first.

generate prints the repaired manifests of the working folder, which holds a chart or plain
manifests. Argo CD runs it as a config management plugin, and passes the target, the release and
the Application's parameters in environment variables. No file outside the repository is read.`,
		examples: `chartshim argocd migrate web
chartshim argocd migrate web --fix > source.yaml

# Run this in the app's folder to see what Argo CD would get.
KUBE_VERSION=1.34 ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop \
ARGOCD_APP_SOURCE_PATH=apps/web chartshim argocd generate`,
		words:  func() []string { return []string{"migrate", "generate"} },
		shared: allFlags,
		shows:  []string{"kubeconfig", "kube-context", "namespace", "config", "fail-on"},
		setup: func(flags *pflag.FlagSet) action {
			var f migrateFlags
			f.declare(flags)
			return func(ctx context.Context, p *process, args []string) error {
				switch {
				case len(args) == 2 && args[0] == "migrate":
					return f.run(ctx, p, flags, args[1])
				case len(args) != 1 || args[0] != "generate":
					return errors.New("argocd has two commands: chartshim argocd migrate APP, and chartshim argocd generate")
				case f.fix || len(f.destinations) > 0:
					return errors.New("--fix and --destination-context are for chartshim argocd migrate")
				}
				return generateForArgoCD(ctx, p)
			}
		},
	}
}

func generateForArgoCD(ctx context.Context, p *process) error {
	if name := p.getenv("ARGOCD_APP_NAME"); name != "" {
		// One sidecar logs for all Applications.
		p.stderr = &headedWriter{Writer: p.stderr, heading: "chartshim: Application " + report.Escape(name) + ":\n"}
	}
	for _, entry := range p.environ {
		// Argo CD puts this prefix before the names in an Application's plugin.env.
		name, _, _ := strings.Cut(entry, "=")
		if name, isOwn := strings.CutPrefix(name, "ARGOCD_ENV_"); isOwn {
			if err := argocd.CheckEnv(name); err != nil {
				return err
			}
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

	s, err := p.settings(appSurroundings(app, repository))
	if err != nil {
		return err
	}
	s.fitTo(app)
	app.Chart.Namespace = cmp.Or(s.namespace, app.Chart.Namespace)
	known := append(config.SplitList(p.getenv(variableOf(flagLookup))), app.Lookup...)
	if app.Chart.Lookup, err = lookup.InFiles(repository, known, s.options.Limits); err != nil {
		return err
	}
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

func appSurroundings(app *argocd.App, repository *confine.Files) surroundings {
	return surroundings{
		readFile: func(path string) ([]byte, error) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(app.Dir, path)
			}
			return repository.ReadFile(path, maxSettingsFile)
		},
		overlay: app.Config,
		target:  app.Target,
	}
}

func (s *settings) fitTo(app *argocd.App) {
	s.options.ArgoCD, s.options.DedupeSync, s.options.Release = true, app.DedupeSync, app.Chart.ReleaseName
}

func (s *settings) appManifests(ctx context.Context, app *argocd.App, repository *confine.Files, target *capabilities.Target) ([]byte, error) {
	limits := s.options.Limits
	if !app.IsChart(repository) {
		return app.Manifests(repository, limits, s.process.warn)
	}
	rendered, err := s.render(ctx, ".", target, app.Chart)
	if err != nil {
		return nil, err
	}
	s.record(template.StreamName, target, &engine.Result{Advice: template.UnstableSecrets(ctx, rendered, target, s.options)})
	return rendered.Stream, argocd.RequireObjects(rendered.Stream, limits)
}

// headedWriter writes its heading before the first text, so a quiet run stays quiet.
type headedWriter struct {
	io.Writer
	heading string
}

func (w *headedWriter) Write(text []byte) (int, error) {
	if len(text) > 0 && w.heading != "" {
		_, _ = io.WriteString(w.Writer, w.heading) // the next write fails too
		w.heading = ""
	}
	return w.Writer.Write(text)
}
