package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/krm"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/postrender"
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
		examples: `# Be Helm's post-renderer. Helm 4 needs 'chartshim install-plugin' once.
helm upgrade --install web ./chart --post-renderer chartshim

# See what an upgrade will do, and then do it with your own Helm.
chartshim plan upgrade web ./chart
chartshim helm upgrade web ./chart

# Find the releases that will break on Kubernetes 1.34. This only reads.
chartshim scan --kube-version 1.34

# Repair a stream of manifests.
chartshim --kube-version 1.34 < old.yaml > new.yaml`,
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
	host := p.joinHost(ctx)
	s, err := p.settings(surroundings{})
	if err != nil {
		return err
	}
	limits := s.options.Limits
	stream, err := manifest.Read(stdinName, p.stdin, limits)
	if err != nil {
		return err
	}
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
	repaired, err := s.filter(ctx, host, stream)
	if err != nil {
		return err
	}
	if request == nil {
		return p.writeFrom(repaired)
	}
	answer, err := request.Answer(repaired.Bytes(), &p.report)
	if err != nil {
		return err
	}
	return p.write(answer)
}

// repairedStream can be written without being put together first.
type repairedStream interface {
	io.WriterTo
	Bytes() []byte
}

func (s *settings) filter(ctx context.Context, host postrender.Host, stream []byte) (repairedStream, error) {
	hosted, err := s.repairHosted(ctx, host, stream)
	if err != nil {
		return nil, err
	}
	if hosted.Result != nil {
		s.record(stdinName, hosted.Target, hosted.Result)
		return bytes.NewBuffer(hosted.Stream), s.conclude()
	}
	target, err := s.target(ctx)
	if err != nil {
		return nil, err
	}
	s.isPiped = s.connection == nil
	repaired, err := s.repairLarge(stdinName, stream, target)
	if err != nil {
		return nil, err
	}
	return repaired, s.checkLive(ctx, target, stream)
}

// checkLive stops a stream whose dedupe would make the next patch lose a variable, and reports what else the cluster would refuse.
func (s *settings) checkLive(ctx context.Context, target *capabilities.Target, stream []byte) error {
	if s.connection == nil {
		return nil
	}
	cluster, err := s.namedCluster(ctx)
	if err != nil {
		return err
	}
	pipe := postrender.Pipe{Cluster: cluster, Options: s.options}
	// Today's server cannot be asked about tomorrow's APIs.
	if s.ahead {
		pipe.Options.Schemas.Unchecked = nil
		s.process.note(fmt.Sprintf("the live checks are about the cluster as it is, at 1.%d, and the stream as it would be repaired for that", s.present.Minor()))
	} else {
		pipe.Target = target
	}
	found, err := pipe.Check(ctx, stream)
	if err != nil {
		return fmt.Errorf("%s: %w", s.connection, err)
	}
	s.process.note("asked " + s.connection.String() + " about the stream")
	s.record(stdinName, target, found)
	return s.conclude()
}
