package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chartshim/chartshim/internal/apply"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/cli"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// deploy takes an install, an upgrade or a rollback from start to end. Whatever stops it does so before the first write.
func (s *session) deploy(ctx context.Context) error {
	r, err := s.open(ctx)
	if err != nil {
		return err
	}
	if r.isLeftToHelm() {
		return s.leaveToHelm(ctx, r)
	}
	if err := s.report(&engine.Result{Findings: plan.CheckState(r.Input)}); err != nil {
		return err
	}

	if r.Chart, err = s.render(ctx, r); err != nil {
		return err
	}
	p, err := s.plan(ctx, r)
	if err == nil {
		err = s.adviseOnValues(ctx, r, p)
	}
	if err != nil {
		return err
	}
	if err := s.approve(ctx, r, p); err != nil || s.PlanOnly {
		return err
	}
	s.Starting()
	if err = r.executor.Execute(ctx, p.Ops, change.BeforeHelm); err == nil {
		err = s.runHelm(ctx, r, p)
	}
	if err = r.executor.End(ctx, err); err == nil && r.Chart != nil && r.Chart.OnlyCRDs {
		s.hasInstalledCRDs = true
		return s.deploy(ctx)
	}
	return err
}

// run is the command as it bears on one release.
type run struct {
	plan.Input
	cluster  *snapshot.Snapshot
	executor *apply.Executor
}

// open connects, and reads the release while Helm starts: which one that is, every Helm agrees.
func (s *session) open(ctx context.Context) (r *run, err error) {
	err = s.start(ctx, func() (err error) {
		r, err = s.readRelease(ctx, cli.ActionOf(s.line, 0, 0))
		return err
	})
	if err == nil {
		r.Action = s.located(s.helm.Action())
	}
	return r, err
}

// isLeftToHelm is for a release or a revision that does not exist, which Helm tells of, or that cannot be read.
func (r *run) isLeftToHelm() bool {
	switch r.Operation {
	case action.Install, action.Upgrade:
		return false
	case action.Rollback:
		return r.History.Get(r.On(r.History).Revision) == nil
	default:
		return !r.History.Installed()
	}
}

func (s *session) leaveToHelm(ctx context.Context, r *run) error {
	switch {
	case !s.PlanOnly:
		return s.helm.Run(ctx, nil)
	case r.NoRecords:
		return errors.New("there is no plan for a release that cannot be read")
	case s.line.On("ignore-not-found") || r.Operation == action.Uninstall && len(r.History) > 0:
		return nil
	}
	return fmt.Errorf("%w: %s has no such revision", apply.ErrRejected, r.Release)
}

// render has Helm render the chart, and meanwhile reads what the plan will need.
func (s *session) render(ctx context.Context, r *run) (*action.Rendered, error) {
	s.Progress("rendering the chart")
	upgrading := r.On(r.History).Operation == action.Upgrade && r.History.UpgradeBase() != nil
	var interception cluster.Interception
	if upgrading {
		var err error
		if interception.Rewrite, err = r.previewRecord(); err != nil {
			return nil, err
		}
	}
	if err := s.routeHelm(interception); err != nil {
		return nil, err
	}
	var ahead sync.WaitGroup
	defer ahead.Wait()
	return s.helm.Render(ctx, cli.Setting{
		Target: s.target, Options: s.Options, Namespace: s.namespace, KeepKubeVersion: s.KeepKubeVersion, IgnoreKubeVersion: s.IgnoreKubeVersion,
		Upgrading: upgrading, MayInstallCRDs: !s.hasInstalledCRDs && !s.PlanOnly,
		Show: func(coming cluster.Coming) error { return s.routeHelm(cluster.Interception{Coming: coming}) },
		Ahead: func(known *action.Rendered) {
			in := r.Input
			in.Chart = known
			ahead.Go(func() { plan.ReadAhead(in, r.cluster) })
		},
	})
}

// previewRecord shows Helm's dry runs the stored revision as repaired, if they could not read it otherwise.
func (r *run) previewRecord() (func(path string) cluster.Rewrite, error) {
	base := r.History.UpgradeBase()
	readable, err := plan.Build(r.Reading(base.Revision), r.cluster)
	if err != nil || len(readable.Ops) == 0 {
		return nil, err
	}
	return r.executor.Stored.Preview(base, readable.Ops[0].Record.Content)
}

// plan builds the plan, and again whenever Helm has more to tell of the chart.
func (s *session) plan(ctx context.Context, r *run) (*plan.Plan, error) {
	s.Progress("checking the objects")
	r.Release.Name = cmp.Or(r.Release.Name, s.helm.Action().Release.Name)
	if r.executor.Release = r.Release; r.executor.Stored != nil {
		r.executor.Stored.Name = r.Release.Name
	}
	for isFresh := r.Chart == nil || len(r.History) == 0; ; {
		p, err := plan.Build(r.Input, r.cluster)
		if err != nil {
			return nil, err
		}
		p.Repairs.Original = p.Repairs.Original || s.PlanOnly // which has to be exact
		again, err := s.helm.Prepare(ctx, r.Chart, p.Repairs)
		if err != nil {
			return nil, err
		}
		// What was read ahead is as old as the render took long.
		if !isFresh && (len(p.Ops) > 0 || p.Deletes() || slices.ContainsFunc(p.Findings, s.Fails)) {
			isFresh, r.cluster = true, r.cluster.Refreshed()
		} else if !again {
			plan.Observe(r.Input, r.cluster)
			return p, nil
		}
	}
}

// approve reports the plan, and fails if a finding stops it, or if Helm or the server would reject a part of it.
func (s *session) approve(ctx context.Context, r *run, p *plan.Plan) error {
	s.Planned(p)
	for _, note := range p.Notes {
		s.Note(note)
	}
	var failure error
	if p.NeedsValidation && !s.previews && !slices.ContainsFunc(p.Told(), s.Fails) {
		_, failure = s.helm.Preview(ctx, func(stream []byte) ([]byte, error) {
			repaired, err := p.Repair(stream)
			if err != nil {
				return nil, err
			}
			return repaired.Stream, nil
		})
	}
	if failure != nil {
		_ = s.report(&engine.Result{Findings: slices.DeleteFunc(p.Findings, engine.Finding.Repaired), Warnings: p.Warnings}) // none of them fails
		return failure
	}
	if err := s.report(&p.Result); err != nil || r.DryRun != "" && !s.PlanOnly {
		return err
	}
	if err := r.executor.Validate(ctx, p.Ops); err != nil {
		return err
	}
	if s.PlanOnly {
		return r.executor.Execute(ctx, slices.DeleteFunc(slices.Clone(p.Ops), func(op change.Op) bool { return op.Record == nil }), change.BeforeHelm) // which only names them
	}
	for _, caution := range p.Cautions {
		s.Note(caution)
	}
	return nil
}

// runHelm runs the user's command, and makes the writes that go with it.
func (s *session) runHelm(ctx context.Context, r *run, p *plan.Plan) error {
	if r.DryRun == "" { // a dry run goes on seeing the repair of a record that it does not get
		if err := s.routeHelm(cluster.Interception{Resend: apply.Ceding(p.Ceded)}); err != nil {
			return err
		}
	}
	repair := func(stream []byte) ([]byte, error) {
		repaired, err := p.Repair(stream)
		if err == nil {
			err = s.report(repaired)
		}
		if err != nil {
			return nil, err
		}
		return repaired.Stream, r.executor.Execute(ctx, p.Ops, change.AfterRender)
	}
	if s.previews {
		return s.showPreview(ctx, r, p, repair)
	}
	err := s.helm.Run(ctx, repair)
	// Helm stores a revision that fails too.
	return cmp.Or(err, r.executor.Execute(context.WithoutCancel(ctx), p.Ops, change.AfterHelm))
}
