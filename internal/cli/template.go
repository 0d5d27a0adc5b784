package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/template"
)

func templateCommand() command {
	return command{
		name:    "template",
		args:    "[NAME] CHART",
		summary: "render a chart for a target without Helm, and repair it",
		doc: `Render a chart as 'helm template' does, but show it the version and the APIs that the
target really has. Then repair the result, including its hooks and CRDs.

CHART is a folder, an archive, REPOSITORY/NAME, a URL or an oci:// reference.`,
		examples: `chartshim template web ./chart --kube-version 1.34 -f prod.yaml

# Record a cluster's APIs, including those of its CRDs, and render for them.
chartshim capabilities --from-cluster > prod-cluster.yaml
chartshim template web ./chart --capabilities prod-cluster.yaml --output-dir out`,
		shared: allFlags,
		shows:  []string{"kube-version", "capabilities", "from-cluster", "namespace", "api-versions", "helm-version", "fail-on"},
		setup: func(flags *pflag.FlagSet) action {
			t := &templateRun{flags: flags}
			t.declareFlags()
			return t.run
		},
	}
}

// templateRun is one run of the template command.
type templateRun struct {
	flags   *pflag.FlagSet
	options render.Options

	showOnly, lookup                []string
	outputDir                       string
	releaseFolder                   bool
	nameTemplate, keyring           string
	verify, devel, dependencyUpdate bool
}

func (t *templateRun) run(ctx context.Context, p *process, args []string) error {
	chart, err := t.readArguments(args)
	if err != nil {
		return err
	}
	if err := t.applyFlags(p); err != nil {
		return err
	}
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	t.options.ReleaseName = cmp.Or(t.options.ReleaseName, s.options.Release, "release-name")
	if i := slices.IndexFunc(connectionFlags, t.flags.Changed); i >= 0 && s.source.fromCluster {
		return fmt.Errorf("--from-cluster goes by only the kubeconfig, not by --%s: set that there, or use `chartshim helm template`", connectionFlags[i])
	}
	s.source.kubeContext = cmp.Or(s.source.kubeContext, p.getenv("HELM_KUBECONTEXT"))
	target, err := s.target(ctx)
	if err != nil {
		return err
	}
	t.options.Namespace = cmp.Or(s.namespace, p.getenv("HELM_NAMESPACE"))
	if t.options.Namespace == "" {
		// As in Helm, the kubeconfig's namespace applies, and none is needed.
		if connection, err := cluster.Load(cluster.Options{Kubeconfig: s.source.kubeconfig, Context: s.source.kubeContext}); err == nil {
			t.options.Namespace = connection.Namespace
		}
	}
	if t.options.Lookup, err = s.lookup(t.lookup); err != nil {
		return err
	}
	rendered, err := s.render(ctx, chart, target, t.options)
	if err != nil {
		return err
	}
	if len(t.showOnly) > 0 || t.outputDir != "" {
		return t.repairFiles(s, rendered, target)
	}
	repaired, err := s.repair(template.StreamName, rendered.Stream, target)
	if err != nil {
		return err
	}
	return p.write(repaired)
}

// render renders a chart, prints what that found, and fits the options to it.
func (s *settings) render(ctx context.Context, chart string, target *capabilities.Target, options render.Options) (*render.Result, error) {
	options.KeepKubeVersion, options.IgnoreKubeVersion = s.keepKubeVersion, s.ignoreKubeVersion
	options.HelmVersion = cmp.Or(options.HelmVersion, s.helmVersion)
	options.FindUnused = s.gate.FailOn.Reached(engine.Advised)
	defer template.RelayHelmLog(func(warning string) { s.process.warn(warning) })()
	rendered, err := template.Render(ctx, chart, target, options, s.options)
	if err != nil {
		return nil, err
	}
	s.options = rendered.Rules
	s.record(template.StreamName, target, &rendered.Told)
	return rendered.Result, nil
}

// repairFiles serves --show-only and --output-dir.
func (t *templateRun) repairFiles(s *settings, rendered *render.Result, target *capabilities.Target) error {
	output, err := template.Repair(s.options.Engine(target), rendered, t.showOnly)
	if err != nil {
		return err
	}
	s.record(template.StreamName, target, &output.Told)
	if len(t.showOnly) > 0 && output.Empty() {
		return errors.New("the repair dropped all that --show-only names, so there is nothing to show")
	}
	if err := s.conclude(); err != nil {
		return err
	}
	if t.outputDir == "" {
		return s.process.write(output.Stream(s.helmVersion))
	}
	folder := ""
	if t.releaseFolder {
		folder = t.options.ReleaseName
	}
	listing, err := output.Write(t.outputDir, folder)
	if err != nil {
		return err
	}
	return s.process.write(listing)
}

func (t *templateRun) readArguments(args []string) (chart string, err error) {
	switch {
	case len(args) == 0:
		return "", errors.New("template needs a chart: chartshim template [NAME] CHART")
	case len(args) > 2:
		return "", fmt.Errorf("template takes [NAME] CHART, but was given %d arguments", len(args))
	case len(args) == 2 && t.nameTemplate != "":
		return "", errors.New("NAME and --name-template each name the release: keep one")
	case len(args) == 2:
		t.options.ReleaseName = args[0]
	case t.nameTemplate != "":
		t.options.ReleaseName, err = template.ExpandName(t.nameTemplate)
	}
	return args[len(args)-1], err
}
