package cli

import (
	"context"
	"fmt"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/gcpace"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
	"github.com/chartshim/chartshim/internal/krm"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules"
)

const stdinName = "stdin"

func filterCommand() command {
	return command{
		summary: "repair the manifests on stdin, and print them",
		doc: `chartshim makes a Helm chart install correctly on its cluster, without a fork.
It converts removed APIs and merges duplicates, and keeps what each object means.

Run 'chartshim scan' to learn which releases a cluster upgrade will break. Then put
'chartshim' in front of your Helm commands. With no command, chartshim is a filter
that works in a pipe, as a Helm post-renderer, or as a kustomize function.`,
		examples: `# Find the releases that will break on Kubernetes 1.34. This only reads.
chartshim scan --kube-version 1.34

# Install or upgrade with your own Helm, and repair the chart on the way.
chartshim helm upgrade --install web ./chart

# Show the repairs that a repository needs, and then write them.
chartshim check --kube-version 1.34 --diff deploy/
chartshim check --kube-version 1.34 --fix deploy/

# Repair a stream of manifests.
helm template web ./chart | chartshim --kube-version 1.34 | kubectl apply -f -

# Be Helm's post-renderer. Helm hides its messages, so ask for a report.
export CHARTSHIM_KUBE_VERSION=1.34 CHARTSHIM_REPORT=report.json
helm install web ./chart --post-renderer chartshim`,
		shared: allFlags,
		shows:  []string{"kube-version", "capabilities", "from-cluster", "config", "enable", "disable", "fail-on", "accept", "report"},
		setup:  plain(runFilter),
	}
}

func runFilter(ctx context.Context, p *process, _ []string) error {
	if isTerminal(p.stdin) {
		p.tell(filterCommand().help())
		return &exitError{exitFailure, "stdin is a terminal: pipe a stream in, or give a command"}
	}
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	limits := s.options.Limits
	stream, err := manifest.Read(stdinName, p.stdin, limits)
	if err != nil {
		return err
	}
	gcpace.ForStream(stream)
	request, err := krm.Read(stdinName, stream, limits)
	if err != nil {
		return err
	}
	if request != nil {
		if err := request.Config.ReadPatchFiles(readBelow); err != nil {
			return err
		}
		if s, err = p.settings(surroundings{overlay: *request.Config}); err != nil {
			return err
		}
	}
	target, err := s.target(ctx)
	if err != nil {
		return err
	}
	s.noteNotRun(rules.Reach{DryRuns: s.connection != nil})
	repaired, err := s.repair(stdinName, stream, target)
	if err == nil {
		err = s.guardLive(ctx, target, stream, repaired)
	}
	if err == nil && request != nil {
		repaired, err = request.Answer(repaired, &p.report)
	}
	if err != nil {
		return err
	}
	return p.write(repaired)
}

// guardLive stops a post-renderer whose dedupe would make the upgrade lose a variable,
// and reports what else the cluster would refuse.
func (s *settings) guardLive(ctx context.Context, target *capabilities.Target, stream, repaired []byte) error {
	if s.connection == nil {
		return nil
	}
	result := &engine.Result{Stream: repaired}
	for _, finding := range s.process.report.Findings {
		result.Findings = append(result.Findings, finding.Finding)
	}
	repairer := upgrade.Repairer{Target: target, Options: s.options, Namespace: s.namespace}
	// Today's server cannot be asked about tomorrow's APIs.
	if s.ahead {
		repairer.Target, repairer.Options.Schemas.Unchecked = s.present, nil
		var err error
		if result, err = repairer.Options.Engine(s.present).Repair(engine.Policy{}, engine.File{Name: stdinName, Text: stream}); err != nil {
			return err
		}
		s.process.note(fmt.Sprintf("the live checks are about the cluster as it is, at 1.%d, and the stream as it would be repaired for that", s.present.Minor()))
	}
	guard := &upgrade.Guard{
		Repairer:   repairer,
		Connection: s.connection, Driver: s.process.getenv("HELM_DRIVER"),
	}
	asked, err := guard.CheckDedupes(ctx, result)
	if err != nil {
		return err
	}
	if asked != "" {
		s.process.note(asked)
	}
	foreseen, err := guard.Foresee(ctx, result.Stream)
	if err != nil {
		return err
	}
	s.record(stdinName, target, foreseen)
	return s.conclude()
}
