package wrapper

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// restoreCommand is the wrapper's own subcommand.
const restoreCommand = "restore-original"

// useStored is for an uninstall and a test, which work from the newest revision of each release that they name.
func (s *session) useStored(ctx context.Context) error {
	if err := s.start(ctx, func() error { return nil }); err != nil {
		return err
	}
	var writes []func() error
	for _, name := range s.line.Operands() {
		command := s.helm.Action()
		command.Release.Name, command.Along = name, s.line.Operands()
		r, err := s.readRelease(ctx, command)
		if err != nil {
			return err
		}
		if r.isLeftToHelm() && s.PlanOnly {
			if err := s.leaveToHelm(ctx, r); err != nil {
				return err
			}
		}
		if r.isLeftToHelm() {
			continue
		}
		p, err := s.plan(ctx, r)
		if err == nil {
			err = s.approve(ctx, r, p)
		}
		if err != nil {
			return err
		}
		writes = append(writes, func() error { return r.executor.Execute(ctx, p.Ops, change.BeforeHelm) })
	}
	if s.PlanOnly {
		return nil
	}
	if s.line.Command == "uninstall" {
		s.Starting()
	}
	for _, write := range writes {
		if err := write(); err != nil {
			return err
		}
	}
	err := s.helm.Run(ctx, nil)
	if store, storeErr := s.store(); storeErr == nil && s.line.Command == "uninstall" && !s.line.IsDryRun() {
		for _, name := range s.line.Operands() {
			_ = store.DropBackups(ctx, name) // else the garbage collector does it
		}
	}
	return err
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
	if _, err := s.store(); err != nil {
		return err
	}
	r, err := s.readRelease(ctx, action.Action{Operation: action.Read, Release: object.Release{Name: operands[0]}})
	if err != nil {
		return err
	}
	if err := r.executor.Stored.Restore(ctx, number); err != nil {
		return err
	}
	s.Note(fmt.Sprintf("revision %d of release %s has its original manifest and hooks again", number, r.Release.Name))
	return nil
}
