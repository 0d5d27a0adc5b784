package wrapper

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/transforms"
)

// The subcommands here render nothing: they work from stored revisions alone.

// restoreCommand is the wrapper's own subcommand.
const restoreCommand = "restore-original"

func (s *session) rollback(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := s.prepareRollback(ctx); err != nil {
		return err
	}
	return s.helm.show(ctx, s.line.words())
}

// prepareRollback leaves a release or revision that does not exist for Helm to tell of.
func (s *session) prepareRollback(ctx context.Context) error {
	operands := append(s.line.operands(), "0")
	rel, err := s.readRelease(ctx, operands[0])
	if err != nil || rel.Last() == nil {
		return err
	}
	number, err := strconv.Atoi(operands[1])
	if err == nil && number == 0 {
		number = rel.Last().Revision - 1
	}
	record := rel.Get(number)
	if record == nil {
		return nil
	}
	content, err := record.Content()
	if err != nil {
		return err
	}
	rules, operation := s.Options, noOperation
	if record == rel.Last() {
		rules, operation = s.baseRules(), "rollback"
	}
	plan, err := s.planTransition(ctx, step{name: rel.Name, release: rel, from: rel.Last(), next: []byte(content.Manifest), operation: operation})
	if err != nil {
		return err
	}
	goal, err := s.repairRevision(record, rules, plan.exceptions, "rollback")
	if err != nil {
		return err
	}
	if record != rel.Last() {
		plan.add(goal)
	}
	if err := s.report(&transforms.Result{Findings: goal.findings}); err != nil {
		return err
	}
	return s.commit(ctx, plan.writes)
}

func (s *session) uninstall(ctx context.Context) error {
	if err := s.prepareLast(ctx, s.apiRules(), "delete"); err != nil {
		return err
	}
	err := s.helm.show(ctx, s.line.words())
	if store, storeErr := s.store(); storeErr == nil && !s.line.dryRun() {
		for _, name := range s.line.operands() {
			_ = store.DropBackups(ctx, name) // else the garbage collector does it
		}
	}
	return err
}

func (s *session) test(ctx context.Context) error {
	if err := s.prepareLast(ctx, live.Only(s.Options), "test"); err != nil {
		return err
	}
	return s.helm.show(ctx, s.line.words())
}

// prepareLast repairs the newest revision of each release that the line names.
func (s *session) prepareLast(ctx context.Context, rules transforms.Options, operation string) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	for _, name := range s.line.operands() {
		rel, err := s.readRelease(ctx, name)
		if err != nil {
			return err
		}
		if !rel.Installed() {
			continue
		}
		last, err := s.repairRevision(rel.Last(), rules, exceptions{}, operation)
		if err != nil {
			return err
		}
		s.noteBlockers(last)
		w := writes{release: rel}
		w.add(last)
		if err := s.commit(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) restore(ctx context.Context) error {
	usage := errors.New("usage: chartshim helm " + restoreCommand + " RELEASE REVISION [Helm's cluster flags]")
	operands := s.line.operands()
	known := s.line.only(clusterFlags + " namespace " + insecureFlag)
	if len(operands) != 2 || len(known)+2 != len(s.line.arguments) {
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
