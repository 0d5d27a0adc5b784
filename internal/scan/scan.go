// Package scan judges the Helm releases of a cluster for a target, and frees the
// stored records that plain Helm can no longer read.
package scan

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

// Options say what to scan, and for which target.
type Options struct {
	Client *cluster.Client
	// Present is the cluster as it is, and Target what it is judged for.
	Present, Target *capabilities.Target
	Rules           rules.Options
	// Namespace and Release, where set, narrow the scan.
	Namespace, Release string
	// OwnNamespace is that of the kubeconfig's context.
	OwnNamespace string
	// Driver is HELM_DRIVER. Without it, both Secrets and ConfigMaps are read.
	Driver string
	// ClusterFlags chose the cluster. Each command that is suggested repeats them.
	ClusterFlags []string
	Fix          bool

	// These are called one at a time. Note tells of a write, as soon as it is made.
	Warn, Note func(string)
	Progress   func(done, total int)
}

// Tally is what the report does not tell.
type Tally struct {
	// Outside counts the findings about objects of no release.
	Outside int
	// Stuck counts the releases that are blocked by something that no finding tells.
	Stuck int
}

type scanner struct {
	Options
	// judging are the rules that a release is judged by.
	judging rules.Options
	// telling guards the callbacks.
	telling sync.Mutex
}

// Run adds a row for each release to a report, worst first, with its findings.
// What cannot be read goes among the report's errors, and stops nothing else.
func Run(ctx context.Context, options Options, into *report.Report) (Tally, error) {
	s := newScanner(options)
	entries, err := s.inventory(ctx, into)
	if err != nil {
		return Tally{}, err
	}
	into.Advice = s.stillCalled(ctx)
	s.judging.Admission.InCluster = s.guardedNamespaces(ctx, entries)
	judgements, done := make([]*judgement, len(entries)), 0
	var workers errgroup.Group
	workers.SetLimit(min(2*runtime.GOMAXPROCS(0), mostAtOnce))
	for i, entry := range entries {
		workers.Go(func() error {
			judgements[i] = s.examine(ctx, entry)
			s.telling.Lock()
			defer s.telling.Unlock()
			s.Progress(done, len(entries))
			done++
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return Tally{}, err
	}

	var tally Tally
	slices.SortStableFunc(judgements, func(a, b *judgement) int { return a.Compare(b.Release) })
	into.Releases = make([]report.Release, len(judgements))
	for i, j := range judgements {
		into.Releases[i] = j.Release
		for _, f := range j.told {
			f.Release, f.ReleaseNamespace = j.Name, j.Namespace
			into.Add(f)
		}
		for _, warning := range j.warnings {
			s.Warn(fmt.Sprintf("release %s: %s", j.ID(), warning))
		}
		for _, err := range j.failures {
			into.Errors = append(into.Errors, report.Error{Message: fmt.Sprintf("release %s: %v", j.ID(), err)})
		}
		if j.stuck {
			tally.Stuck++
		}
	}
	if s.Release == "" {
		outside := s.outside(ctx)
		into.Findings, tally.Outside = append(into.Findings, outside...), len(outside)
	}
	return tally, ctx.Err()
}

// mostAtOnce bounds the load on the server, and the records in memory.
const mostAtOnce = 8

func newScanner(options Options) *scanner {
	options.Rules = options.Rules.WithoutPatches()
	judging := options.Rules
	// Server-side apply refuses such a field, whether or not the user wants it dropped.
	if judging.Advises(custom.UndeclaredName) {
		judging.Enable = append(slices.Clone(judging.Enable), custom.UndeclaredName)
	}
	return &scanner{Options: options, judging: judging}
}
