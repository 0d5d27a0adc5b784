package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/chartshim/chartshim/internal/argocd"
	"github.com/chartshim/chartshim/internal/check"
	"github.com/chartshim/chartshim/internal/config"
	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/helm/lookup"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/template"
)

// checkFlags are the flags that only check has.
type checkFlags struct {
	output             string
	diff, fix          bool
	fetch, fluxPatches bool
	exclude, lookup    []string
	values             render.Values
}

func checkCommand() command {
	return command{
		name:    "check",
		args:    "[PATH...]",
		summary: "find and repair faults in manifest files, and check charts",
		doc: `Report what needs repair in files, folders and charts. The path "-" is stdin, and the
default path is the working folder. No manifest is changed unless you give --fix.

Charts are rendered, and are never edited. A chart is rendered with the values of each
Flux, Argo CD, helmfile or kustomize release that uses it, or else with its own values.
A release that cannot be rendered here is a finding of the rule not-checked.

The exit code is 1 if there is any finding, unless --fail-on says otherwise. After --fix,
only the findings that are left count. If a file is broken, it is reported, the other
files are still checked, and the exit code is 2.`,
		examples: `chartshim check --kube-version 1.34 deploy/ charts/
chartshim check --kube-version 1.34 --diff deploy/ > repairs.patch
chartshim check --kube-version 1.34 --fix deploy/
chartshim check --capabilities prod.yaml --output sarif > chartshim.sarif`,
		shared:  allFlags,
		shows:   []string{"kube-version", "capabilities", "from-cluster", "crds", "config", "enable", "disable", "fail-on", "accept"},
		formats: outputFormats,
		setup: func(flags *pflag.FlagSet) action {
			var f checkFlags
			flags.StringVarP(&f.output, "output", "o", outputText, "print the findings in this `FORMAT`: text, json, sarif or github")
			flags.BoolVar(&f.diff, "diff", false, "print the repairs as a patch for git apply; the patch can show the values of Secrets")
			flags.StringSliceVar(&f.exclude, "exclude", nil, "skip the files and folders that match this `PATTERN`")
			declareLookup(flags, &f.lookup)
			// An inherited CHARTSHIM_FIX would turn a CI gate into a pass, and a
			// CHARTSHIM_FETCH would contact whatever address the files name.
			flags.VisitAll(giveVariable)
			flags.BoolVar(&f.fetch, "fetch", false, "download and cache the remote charts that releases use, and missing dependencies")
			flags.BoolVar(&f.fix, "fix", false, "write the repairs to the manifest files")
			flags.BoolVar(&f.fluxPatches, "flux-patches", false, "write the repairs of a Flux HelmRelease as patches in its postRenderers; needs --diff or --fix")
			flags.StringSliceVarP(&f.values.Files, "values", "f", nil, "render charts with the values in this `FILE`")
			flags.StringArrayVar(&f.values.Set, "set", nil, "render charts with this `KEY=VALUE`, written as for Helm's --set")
			return func(ctx context.Context, p *process, paths []string) error {
				if err := p.readVariables(flags, func(name string) bool { return flags.Changed(name) || p.flags.declares(name) }); err != nil {
					return err
				}
				if len(paths) == 0 {
					paths = []string{"."}
				}
				if err := f.validate(paths); err != nil {
					return err
				}
				return f.run(ctx, p, paths)
			}
		},
	}
}

func (f *checkFlags) validate(paths []string) error {
	if err := checkFormat(f.output, outputFormats()); err != nil {
		return err
	}
	switch {
	case f.diff && f.output != outputText:
		return fmt.Errorf("--diff and --output %s both need stdout; --report FILE writes JSON beside a diff", f.output)
	case f.fluxPatches && !f.fix && !f.diff:
		return errors.New("--flux-patches needs --diff to show the patches, or --fix to write them")
	case f.fix && slices.Contains(paths, check.Stdin):
		return errors.New("--fix cannot rewrite stdin; the filter repairs a stream: chartshim < in > out")
	case slices.Contains(f.values.Files, check.Stdin):
		return errors.New("--values needs a file here, since each chart reads it")
	}
	return nil
}

func (f *checkFlags) run(ctx context.Context, p *process, paths []string) error {
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	p.warnOfUnreadConfigs(paths)
	target, err := s.target(ctx)
	if err != nil {
		return err
	}
	options := check.Options{
		Target: target, Repair: s.options, Exclude: f.exclude, Fix: f.fix, Fetch: f.fetch, FluxPatches: f.fluxPatches, Stdin: p.stdin,
		Render: render.Options{ReleaseName: s.options.Release, Namespace: s.namespace, KeepKubeVersion: s.keepKubeVersion, HelmVersion: s.helmVersion,
			IgnoreKubeVersion: s.ignoreKubeVersion, Values: f.values},
	}
	// Never from a cluster: the charts may be a stranger's, and a finding can show what they read.
	if options.Render.Lookup, err = lookup.InFiles(nil, f.lookup, s.options.Limits); err != nil {
		return err
	}
	options.Plugin = p.pluginSettings
	meter := p.newProgress()
	options.Warn = func(warning string) {
		meter.clear()
		p.warn(warning)
	}
	options.Progress = meter.count
	if f.diff {
		options.Diff = func(patch []byte) error {
			meter.clear()
			if isTerminal(p.stdout) {
				patch = report.ShowDiff(patch, p.colour(p.stdout))
			}
			return p.write(patch)
		}
	}
	stopRelay := template.RelayHelmLog(options.Warn)
	tally, err := check.Run(ctx, paths, options, &p.report)
	stopRelay()
	meter.clear()
	if err != nil {
		return err
	}
	s.noteUnchecked()
	if tally.Files+tally.Charts+tally.Releases+tally.Unchecked+len(p.report.Findings)+len(p.report.Errors) == 0 {
		p.warn("found no manifest and no chart to check")
	}
	markAccepted(s.gate, &p.report)
	for _, failure := range p.report.Errors {
		p.tell("chartshim: " + failure.Text())
	}
	if err := errors.Join(f.print(p, tally), p.saveReport()); err != nil {
		return err
	}
	// The config file's failOn is for deploying, so it can only add to what fails.
	return verdict(&p.report, s.gate.FailOn, s.failOnForRun)
}

// pluginSettings takes this run's flags and variables for those of the sidecar.
func (p *process) pluginSettings(app *argocd.App, repository *confine.Files) (check.PluginSettings, error) {
	around := appSurroundings(app, repository)
	around.ownConfig = true
	s, err := p.settings(around)
	if err != nil {
		return check.PluginSettings{}, err
	}
	s.fitTo(app)
	// The sidecar, as deploy/argocd sets it up, renders as Helm 4.
	app.Chart.HelmVersion = cmp.Or(app.Chart.HelmVersion, s.helmVersion, 4)
	app.Chart.IgnoreKubeVersion = s.ignoreKubeVersion
	app.Chart.Lookup, err = lookup.InFiles(repository, app.Lookup, s.options.Limits)
	return check.PluginSettings{Repair: s.options, Accepts: s.gate.Accepts}, err
}

// warnOfUnreadConfigs keeps a folder's own config from being ignored in silence.
func (p *process) warnOfUnreadConfigs(paths []string) {
	if p.flags.has("config") || p.getenv(variableOf("config")) != "" {
		return
	}
	used, _ := os.Stat(config.FileName)
	for _, path := range paths {
		path = filepath.Join(path, config.FileName)
		if info, err := os.Stat(path); err == nil && !os.SameFile(info, used) {
			p.warn(path + " was not read, since it is not in the working folder; --config names it")
		}
	}
}

func (f *checkFlags) print(p *process, tally check.Tally) error {
	summary := tally.Summary(&p.report, f.fix)
	if !f.diff {
		return p.printReport(f.output, summary)
	}
	p.tell(string(p.report.Text(p.colour(p.stderr))) + summary + "\n")
	return nil
}

// markAccepted keeps what an Application's own config has accepted.
func markAccepted(gate report.Gate, r *report.Report) {
	for _, list := range [][]report.Finding{r.Findings, r.Advice} {
		for i, f := range list {
			list[i].Accepted = f.Accepted || gate.Accepts(f.Finding)
		}
	}
}

// verdict fails on whatever is still wrong, unless the threshold is to decide alone.
// A threshold counts the repairs that were written, too.
func verdict(r *report.Report, threshold report.Threshold, alone bool) error {
	if len(r.Errors) > 0 {
		return &exitError{code: exitFailure}
	}
	isLeft := func(f report.Finding) bool { return !f.Accepted && !f.Written }
	trips := func(f report.Finding) bool { return !f.Accepted && threshold.Reached(f.Outcome) }
	if slices.ContainsFunc(slices.Concat(r.Findings, r.Advice), trips) || !alone && slices.ContainsFunc(r.Findings, isLeft) {
		return &exitError{code: exitFindings}
	}
	return nil
}
