package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/wrapper"
)

func helmCommand() command {
	return command{
		name:    "helm",
		args:    "ARGS...",
		summary: "run your own Helm, and repair the chart and the stored release",
		doc: `Run your own Helm 3 or 4 on the cluster that Helm's flags select. HELM_BIN names the
program; without it, helm is looked up on the PATH.

chartshim repairs the chart, including its crds/ and its hooks, and shows the chart the
cluster's version in a form that it can read. Before an upgrade, a rollback or an
uninstall, it also repairs the release that Helm has stored.

Every argument after the word helm goes to Helm. Give chartshim's own flags before that
word, in CHARTSHIM_ variables or in the config file. For a tool that asks for the path
of Helm, a link to chartshim that is named chartshim-helm runs this command.`,
		examples: `chartshim helm upgrade --install web ./chart --namespace prod

# Delete a PVC that the chart no longer has, which is otherwise stopped.
CHARTSHIM_ACCEPT=data-loss:PersistentVolumeClaim/cache chartshim helm upgrade web ./chart

# Undo the repair of the stored revision 3.
chartshim helm restore-original web 3`,
		words: func() []string {
			return []string{"install", "upgrade", "rollback", "uninstall", "template", "diff", "test", "restore-original"}
		},
		shared: allFlags,
		shows:  []string{"config", "enable", "disable", "fail-on", "accept", "report"},
		raw:    true,
		setup:  plain(runHelm),
	}
}

// flagsVariable hands the flags before the word helm on to a chartshim that a plugin of Helm calls, as JSON.
const flagsVariable = "HELM_CHARTSHIM_FLAGS"

// commandLine returns a process's arguments. Under the name chartshim-helm they are Helm's.
func (p *process) commandLine(argv []string) []string {
	if strings.TrimSuffix(strings.ToLower(filepath.Base(argv[0])), ".exe") != exec.LinkName {
		return argv[1:]
	}
	var flags []string
	_ = json.Unmarshal([]byte(p.getenv(flagsVariable)), &flags) // it is set only by runHelm
	p.shares = true
	return slices.Concat(flags, []string{"helm"}, argv[1:])
}

func runHelm(ctx context.Context, p *process, args []string) error {
	// A subcommand that needs nothing of us leaves an earlier report alone.
	p.reports = false
	flags, _ := json.Marshal(p.words[:len(p.words)-len(args)-1]) // they are strings
	process := exec.Process{
		Environ: append(slices.Clip(p.environ), flagsVariable+"="+string(flags), callerVariable+"="+p.caller()),
		Stdin:   p.stdin, Stdout: p.stdout, Stderr: p.stderr,
	}
	if log, err := os.OpenFile(process.StandInLog(), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer func(stderr io.Writer) { p.stderr = stderr; log.Close() }(p.stderr)
		p.stderr = log
	}
	if p.shares && process.StandInLog() == "" && areSeparatePipes(p.stdout, p.stderr) && wrapper.PrintsProse(args) {
		defer p.repeatOnStdout(&process)()
	}
	process.Findings, p.dryRun = p.stderr, wrapper.IsDryRun(args)
	err := wrapper.Run(ctx, args, process, func() (wrapper.Settings, error) {
		_, settings, err := p.wrapperSettings()
		return settings, err
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &exitError{code: exit.Code}
	}
	if saveErr := p.saveReport(); err == nil {
		return saveErr
	}
	return err
}

func (p *process) wrapperSettings() (*settings, wrapper.Settings, error) {
	p.reports = true
	for _, name := range []string{"kubeconfig", "kube-context", "namespace"} {
		if p.flags.has(name) {
			return nil, wrapper.Settings{}, errors.New("Helm's own flags choose the cluster: put --" + name + " after the word helm")
		}
	}
	s, err := p.settings(surroundings{})
	if err != nil {
		return nil, wrapper.Settings{}, err
	}
	s.gate.Previews = exec.Process{Environ: p.environ}.StandsIn()
	if err := s.offerCRDFiles(); err != nil {
		return nil, wrapper.Settings{}, err
	}
	return s, wrapper.Settings{
		Options:           s.options,
		KeepKubeVersion:   s.keepKubeVersion,
		IgnoreKubeVersion: s.ignoreKubeVersion,
		KubeVersion:       s.source.kubeVersion,
		HelmVersion:       s.helmVersion,
		OnlyOffline:       p.unused("this command goes by the cluster", "capabilities", "api-versions"),
		FromCluster:       s.source.fromCluster,
		Offline:           s.offlineTarget,
		Fails:             s.gate.Fails,
		FailsOnAdvice:     s.gate.FailOn.Reached(engine.Advised),
		Report: func(target *capabilities.Target, result *engine.Result) error {
			s.record("chart", target, result)
			return s.conclude()
		},
		Concerns: func(release string) {
			p.release.ReleaseNamespace, p.release.Release, _ = strings.Cut(release, "/")
		},
		Planned: func(made *plan.Plan) { p.report.Changes = append(made.Outline(false), p.report.Changes...) },
		Starting: func() {
			if p.report.Changes != nil && !s.gate.Previews {
				p.tell("chartshim: " + report.Counts(p.report.Changes) + "\n")
			}
		},
		Progress: func(string) {},
		Note:     p.note,
		Warn:     p.warn,
	}, nil
}

// unused has a warning for each of some flags that was given, as itself or as its variable.
func (p *process) unused(because string, flags ...string) (warnings []string) {
	for _, flag := range flags {
		if p.flags.has(flag) {
			warnings = append(warnings, "--"+flag+" is not used: "+because)
		} else if p.getenv(variableOf(flag)) != "" {
			warnings = append(warnings, variableOf(flag)+" is not used: "+because)
		}
	}
	return warnings
}
