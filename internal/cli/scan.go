package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/scan"
)

// scanFlags are the flags that only scan has.
type scanFlags struct {
	output, release string
	fix             bool
}

func scanCommand() command {
	return command{
		name:    "scan",
		summary: "find the Helm releases that a cluster upgrade will break",
		doc: `Judge whether each Helm release in the cluster will work at --kube-version, using the
cluster's own CRDs. With no version, judge the releases for the cluster as it is now.
--namespace and --release narrow the scan. It only reads, unless you give --fix.

Each release gets one of three verdicts:

  blocked    Plain Helm cannot upgrade the release at that version.
  attention  A repair is lossy, is impossible or restarts pods, or Helm 4 would refuse the release.
  ready      The release is not blocked, and needs no attention.

The scan also finds objects outside Helm that were last applied through an API which
that version does not serve.

The exit code is 1 if there is any finding, unless --fail-on says otherwise. It is 2 if
a release could not be read.`,
		examples: `chartshim scan --kube-version 1.34
chartshim scan --kube-version 1.34 --output markdown > ticket.md

# After the cluster's upgrade, repair every blocked release, or only one.
chartshim scan --fix
chartshim scan --fix --namespace prod --release web`,
		shared:  allFlags,
		shows:   []string{"kube-version", "kubeconfig", "kube-context", "namespace", "fail-on", "accept"},
		formats: scanFormats,
		setup: func(flags *pflag.FlagSet) action {
			var f scanFlags
			flags.StringVarP(&f.output, "output", "o", outputText, "print the result in this `FORMAT`: text, json, sarif, github or markdown")
			// No inherited variable may hide a release, or cause a write.
			flags.VisitAll(giveVariable)
			flags.StringVar(&f.release, "release", "", "read only the release of this `NAME`")
			flags.BoolVar(&f.fix, "fix", false, "repair the stored releases that are blocked on the cluster as it is now, whatever --kube-version says")
			return func(ctx context.Context, p *process, _ []string) error {
				if err := p.readVariables(flags, func(name string) bool { return flags.Changed(name) || p.flags.declares(name) }); err != nil {
					return err
				}
				if err := checkFormat(f.output, scanFormats()); err != nil {
					return err
				}
				return f.run(ctx, p)
			}
		},
	}
}

func (f *scanFlags) run(ctx context.Context, p *process) error {
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	options, err := s.scanOptions(ctx, f.release)
	if err != nil {
		return err
	}
	meter := p.newProgress()
	options.Fix, options.Progress = f.fix, meter.count
	options.Warn = func(warning string) { meter.clear(); p.warn(warning) }
	options.Note = func(note string) { meter.clear(); p.note(note) }
	tally, err := scan.Run(ctx, options, &p.report)
	meter.clear()
	if err != nil {
		return err
	}
	if f.fix && !slices.ContainsFunc(p.report.Releases, func(r report.Release) bool { return r.Written }) {
		p.note("--fix wrote nothing: it repairs only a release that is blocked on the cluster as it is now")
	}
	s.noteUnchecked()
	s.gate.Mark(&p.report)
	for _, failure := range p.report.Errors {
		p.tell("chartshim: " + failure.Text())
	}
	if err := errors.Join(p.printReport(f.output, tally.Summary(&p.report)), p.saveReport()); err != nil {
		return err
	}
	if err := verdict(&p.report, s.gate.FailOn, s.failOnGiven); err != nil || tally.Stuck == 0 || s.failOnGiven && s.gate.FailOn == report.Never {
		return err
	}
	return &exitError{code: exitFindings}
}

// scanOptions asks the cluster. Of the target that was given, only its version counts.
func (s *settings) scanOptions(ctx context.Context, release string) (options scan.Options, err error) {
	p := s.process
	options = scan.Options{Namespace: s.namespace, Release: release, Driver: p.getenv("HELM_DRIVER")}
	switch {
	case p.flags.Capabilities != "":
		return options, errors.New("scan reads the cluster itself, so it takes no --capabilities; --kube-version gives the version to judge for")
	case p.flags.has(flagHelmRelease):
		return options, errors.New("scan takes no --helm-release; --release chooses the one release to read")
	case len(validation.IsValidLabelValue(options.Release)) > 0:
		return options, fmt.Errorf("--release: %q is not the name of a release", options.Release)
	case options.Namespace != "" && len(validation.IsDNS1123Label(options.Namespace)) > 0:
		return options, fmt.Errorf("--namespace: %q is not the name of a namespace", options.Namespace)
	}
	s.source.fromCluster, s.source.capabilities = true, ""
	if s.source.kubeContext == "" {
		s.source.kubeContext = p.getenv("HELM_KUBECONTEXT")
	}
	if options.Target, err = s.target(ctx); err != nil {
		return options, err
	}
	for _, flag := range [][]string{{"--kubeconfig", s.source.kubeconfig}, {"--kube-context", s.source.kubeContext}} {
		if flag[1] != "" {
			options.ClusterFlags = append(options.ClusterFlags, flag...)
		}
	}
	options.Present, options.Rules, options.OwnNamespace = s.present, s.options, cmp.Or(p.getenv("HELM_NAMESPACE"), s.connection.Namespace)
	options.Client, err = s.connection.Client()
	return options, err
}
