package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/chartshim/chartshim/internal/helm/upgrade"
)

// The subcommands here render nothing: they work from stored revisions alone.

// restoreCommand is the wrapper's own subcommand.
const restoreCommand = "restore-original"

// rollback leaves a release or revision that does not exist for Helm to tell of.
func (s *session) rollback(ctx context.Context) error {
	if err := cmp.Or(s.connect(ctx), s.helm.ReadVersion(ctx)); err != nil {
		return err
	}
	operands := append(s.line.Operands(), "0")
	rel, err := s.readRelease(ctx, operands[0])
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(operands[1])
	if err == nil && number == 0 && rel.Last() != nil {
		number = rel.Last().Revision - 1
	}
	record := rel.Get(number)
	if record == nil {
		return s.helm.Show(ctx, s.line.Words())
	}
	step := s.step(upgrade.Rollback, rel.Name)
	step.Options = step.Options.WithoutPatches()
	if step.To, err = upgrade.ReadRevision(record); err != nil {
		return err
	}
	if err := step.ReadRelease(ctx, rel, rel.Last(), nil); err != nil {
		return err
	}
	chart, err := record.Chart()
	if err != nil {
		return err
	}
	step.NextCRDs = chart.CRDs()
	step.Next, step.Method = []byte(step.To.Manifest), s.method(step.To.ServerSide())
	plan, err := step.Read(ctx, s.client, upgrade.NewSnapshot())
	if err != nil {
		return err
	}
	if err := s.reportPlan(plan, &plan.Repairs); err != nil {
		return err
	}
	writer := s.writer(rel.Name, rel)
	if err = writer.Begin(ctx, plan); err == nil {
		err = s.helm.Show(ctx, s.line.Words())
	}
	return writer.End(ctx, err)
}

func (s *session) uninstall(ctx context.Context) error {
	if err := s.prepareLast(ctx, upgrade.Uninstall); err != nil {
		return err
	}
	err := s.helm.Show(ctx, s.line.Words())
	if store, storeErr := s.store(); storeErr == nil && !s.line.IsDryRun() {
		for _, name := range s.line.Operands() {
			_ = store.DropBackups(ctx, name) // else the garbage collector does it
		}
	}
	return err
}

func (s *session) test(ctx context.Context) error {
	if err := s.prepareLast(ctx, upgrade.Test); err != nil {
		return err
	}
	return s.helm.Show(ctx, s.line.Words())
}

// prepareLast repairs the newest revision of each release that the line names.
func (s *session) prepareLast(ctx context.Context, operation upgrade.Operation) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	for _, name := range s.line.Operands() {
		rel, err := s.readRelease(ctx, name)
		if err != nil {
			return err
		}
		if !rel.Installed() {
			continue
		}
		last, err := s.readable(rel.Last(), operation)
		if err == nil && last.Needed {
			err = s.writer(name, rel).Begin(ctx, &upgrade.Plan{Writes: []upgrade.Write{last}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) restore(ctx context.Context) error {
	usage := errors.New("usage: chartshim helm " + restoreCommand + " RELEASE REVISION [Helm's cluster flags]")
	operands := s.line.Operands()
	if len(operands) != 2 || !s.line.OnlyChoosesCluster() {
		return usage
	}
	number, err := strconv.Atoi(operands[1])
	if err != nil {
		return usage
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	rel, err := s.readRelease(ctx, operands[0])
	if err != nil {
		return err
	}
	if err := rel.Restore(ctx, number); err != nil {
		return err
	}
	s.Note(fmt.Sprintf("revision %d of release %s has its original manifest and hooks again", number, rel.Name))
	return nil
}
