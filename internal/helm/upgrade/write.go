package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/rules"
)

// Write is one change to the cluster.
type Write interface {
	// String says what it would do, starting with a verb.
	String() string
	// write makes it, and says what it did.
	write(context.Context, *Writer) (string, error)
}

// errChangedMeanwhile stops a write whose object is no longer as the plan judged it.
var errChangedMeanwhile = errors.New("someone else has changed it since it was checked; run the command again")

// Writer makes a plan's writes.
type Writer struct {
	Client *cluster.Client
	// Name and Namespace are the release's.
	Name, Namespace string
	// Release is nil for an install.
	Release *release.Release
	// AddsRevision says that Helm will store a record of its own afterwards.
	AddsRevision bool
	// DryRun has the writes only named.
	DryRun bool
	Note   func(string)
	// Timeout bounds each wait for the cluster's controllers.
	Timeout time.Duration

	// trial has each request sent as a dry run.
	trial bool
	// saved are the objects whose replacement this run has begun.
	saved []ID
}

// Check has the server try each write in a dry run, so that none is made unless all can be.
func (w *Writer) Check(ctx context.Context, writes ...Write) error {
	if len(writes) == 0 || w.DryRun {
		return nil
	}
	var rewritten []*release.Record
	for _, write := range writes {
		if rewrite, ok := write.(*Rewrite); ok {
			rewritten = append(rewritten, w.Release.Get(rewrite.Revision))
		}
	}
	if len(rewritten) > 0 {
		if err := cmp.Or(w.Release.CheckIdle(ctx), w.Release.CheckQuota(ctx, rewritten, w.AddsRevision)); err != nil {
			return err
		}
	}
	trial := *w
	trial.trial = true
	for _, write := range writes {
		if _, err := write.write(ctx, &trial); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	return nil
}

// Begin checks all of a plan's writes, and makes those that come before Helm runs.
func (w *Writer) Begin(ctx context.Context, plan *Plan) error {
	if err := w.Check(ctx, slices.Concat(plan.Writes, plan.LateWrites)...); err != nil {
		return err
	}
	// A process that is killed can say nothing, so this is said beforehand.
	if len(plan.deduped) > 0 && !w.DryRun {
		w.Note("merging the duplicates of " + strings.Join(plan.deduped, ", ") + "; if this run stops, run it again")
		w.Note("from now on, use chartshim for any upgrade or rollback that still has those duplicates: plain Helm can put the first of two values in force, not the last")
	}
	return w.Write(ctx, plan.Writes...)
}

// Write makes some writes, in order.
func (w *Writer) Write(ctx context.Context, writes ...Write) error {
	if len(writes) > 0 && w.Release != nil && !w.DryRun {
		if err := w.Release.CheckIdle(ctx); err != nil {
			return err
		}
	}
	for _, write := range writes {
		if w.DryRun {
			w.Note("dry run: would " + write.String())
			continue
		}
		done, err := write.write(ctx, w)
		if err != nil {
			return err
		}
		w.Note(done)
	}
	return nil
}

// Rewrite is the write that repairs a stored revision.
type Rewrite struct {
	Revision int
	Content  release.Content
	// Findings are the manifest's and the hooks'.
	Findings []engine.Finding
	// Needed is false where Helm would do the same with the record as it is.
	Needed bool
}

func (r *Rewrite) String() string {
	return fmt.Sprintf("repair revision %d (%s)", r.Revision, r.summary())
}

// summary names what is repaired, rule by rule.
func (r *Rewrite) summary() string {
	var parts []string
	for _, rule := range rules.Names() {
		var objects []string
		for _, finding := range r.Findings {
			if object := finding.Kind + "/" + finding.Name; finding.Rule == rule && finding.Repaired() && !slices.Contains(objects, object) {
				objects = append(objects, object)
			}
		}
		if len(objects) > 0 {
			parts = append(parts, rule+": "+strings.Join(objects, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

func (r *Rewrite) write(ctx context.Context, w *Writer) (string, error) {
	if w.trial {
		return "", w.Release.CheckRewrite(ctx, w.Release.Get(r.Revision), r.Content)
	}
	backup, err := w.Release.Rewrite(ctx, w.Release.Get(r.Revision), r.Content)
	return fmt.Sprintf("repaired revision %d of release %s (%s); the original is in %s", r.Revision, w.Release.Name, r.summary(), backup), err
}
