// Package apply makes a plan's writes. It decides nothing: a write is made only while all that
// the plan went by still holds.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// Executor writes for one run, on one release.
type Executor struct {
	Client  *cluster.Client
	Release object.Release
	// Stored is the release as the plan read it. It is nil where its records cannot be read.
	Stored *release.Release
	// AddsRevision says that Helm will store a record of its own afterwards.
	AddsRevision bool
	// DryRun has the writes only named.
	DryRun bool
	Note   func(string)
	// Timeout bounds each wait for the cluster's controllers.
	Timeout time.Duration

	// trial has each request sent as a dry run.
	trial bool
	// copies holds, by name, the resourceVersion of each copy of a replaced object that this run has stored.
	copies map[string]string
}

// ErrRejected marks a failure that came before any write.
var ErrRejected = errors.New("nothing was changed")

// Validate has the server try each write in a dry run, so that none is made unless all can be.
func (e *Executor) Validate(ctx context.Context, ops []change.Op) error {
	var rewritten []*release.Record
	for _, op := range ops {
		if op.Record != nil {
			rewritten = append(rewritten, e.Stored.Get(op.Record.Revision))
		}
	}
	if len(rewritten) > 0 {
		if err := cmp.Or(e.Stored.CheckIdle(ctx), e.Stored.CheckQuota(ctx, rewritten, e.AddsRevision)); err != nil {
			return fmt.Errorf("%w: %w", ErrRejected, err)
		}
	}
	trial := *e
	trial.trial = true
	for i, op := range ops {
		if slices.ContainsFunc(ops[:i], func(earlier change.Op) bool { return earlier.Kind == op.Kind && earlier.Name == op.Name }) {
			op.Requires = nil // they are of the object as that write leaves it
		}
		if op.Optional {
			continue
		}
		if _, err := trial.write(ctx, op); err != nil {
			return fmt.Errorf("%w: %w", ErrRejected, err)
		}
	}
	return nil
}

// Execute makes the writes of one phase, in order. Even with none, it fails where Helm would
// start from another revision than the plan did.
func (e *Executor) Execute(ctx context.Context, ops []change.Op, phase change.Phase) error {
	ops = slices.DeleteFunc(slices.Clone(ops), func(op change.Op) bool { return op.Phase != phase })
	if e.Stored != nil && !e.DryRun && phase != change.AfterHelm {
		if err := e.Stored.CheckIdle(ctx); err != nil {
			return err
		}
	}
	for _, op := range ops {
		if e.DryRun {
			e.Note("dry run: would " + op.String())
			continue
		}
		switch done, err := e.write(ctx, op); {
		case err != nil && op.Optional && ctx.Err() == nil:
			e.Note(err.Error() + "; this run does without that")
		case err != nil:
			return err
		case done != "":
			e.Note(done)
		}
	}
	return nil
}

// write makes one write, and says what it did.
func (e *Executor) write(ctx context.Context, op change.Op) (done string, err error) {
	done = op.Past + " " + op.What
	switch {
	case op.Record != nil && e.trial:
		return "", e.Stored.CheckRewrite(ctx, e.Stored.Get(op.Record.Revision), op.Record.Content)
	case op.Record != nil:
		backup, err := e.Stored.Rewrite(ctx, e.Stored.Get(op.Record.Revision), op.Record.Content)
		return done + "; the original is in " + backup, err
	case op.KeepCRDs != nil:
		var changed bool
		if changed, err = e.keepCRDs(ctx, op); !changed {
			done = ""
		}
	case op.Replacement != nil:
		done, err = done+", for Helm to make anew", e.replace(ctx, op)
	default:
		if err = e.request(ctx, op); errors.Is(err, errWrittenMeanwhile) {
			done, err = "left "+op.What+" as it is, since "+err.Error(), nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot %s: %w", op, err)
	}
	return done, nil
}

// keepCRDs edits the newest record, with no backup: it changes nothing that Helm applies.
func (e *Executor) keepCRDs(ctx context.Context, op change.Op) (changed bool, err error) {
	stored := e.Stored
	if stored == nil || e.trial {
		return false, nil
	}
	if op.Phase == change.AfterHelm {
		if stored, err = stored.Reread(ctx); err != nil || stored.Pending() || len(stored.History) == 0 {
			return false, err
		}
	}
	revision, err := stored.Last().Decode()
	if err != nil {
		return false, err
	}
	content := revision.Content
	if content.Manifest, err = change.Keeping(content.Manifest, op.KeepCRDs); err != nil || content.Manifest == revision.Manifest {
		return false, err
	}
	return true, stored.Write(ctx, stored.Last(), content)
}

// send makes a request, as a dry run in a trial.
func (e *Executor) send(ctx context.Context, r cluster.Request) (*object.Live, error) {
	if e.trial {
		return nil, e.Client.Read(ctx, r).Rejection.Err()
	}
	body, err := e.Client.Write(ctx, r)
	if err != nil {
		return nil, err
	}
	return object.ParseLive(r.APIVersion, r.Kind, body)
}

// get returns an object as it is now, or nil if there is none.
func (e *Executor) get(ctx context.Context, ref engine.Ref) (*object.Live, error) {
	live, failure := e.Client.Read(ctx, cluster.Request{Verb: cluster.Get, Ref: ref}).Live(ref)
	return live, failure.Err()
}

func (e *Executor) list(ctx context.Context, r cluster.Request) ([]*object.Live, error) {
	lives, failure := e.Client.Read(ctx, r).Lives(r.Ref)
	return lives, failure.Err()
}

func (e *Executor) await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	const pause = 200 * time.Millisecond
	err := wait.PollUntilContextTimeout(ctx, pause, e.Timeout, true, done)
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("gave up waiting for %s; --timeout sets how long", what)
	}
	return err
}
