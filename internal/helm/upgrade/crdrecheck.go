package upgrade

import (
	"cmp"
	"context"
	"errors"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// A forced apply of a CRD can drop data, so what the plan went by is read again for it.

var errWrittenMeanwhile = errors.New("someone else has just written the same")

// send applies the CRD only over the spec and the owner that the plan judged.
func (c *CRDWrite) send(ctx context.Context, w *Writer) (err error) {
	fresh := *c
	if fresh.now, err = readLive(ctx, w.Client, c.object); err != nil {
		return err
	}
	if fresh.now == nil { // not by force, so that one made just now is a conflict
		_, err = w.send(ctx, c.object, fresh.question(apply).request)
		return err
	}
	if c.now == nil || !tree.Equal(judgedSpec(c.now), judgedSpec(fresh.now)) || c.now.otherOwner(w.Name, w.Namespace) != fresh.now.otherOwner(w.Name, w.Namespace) {
		return fresh.whatHappened(ctx, w.Client)
	}
	if err := c.checkFieldsUnused(ctx, w.Client); err != nil {
		return err
	}
	goal := fresh.goal()
	goal.Get("metadata").Set("resourceVersion", fresh.now.root.Get("metadata", "resourceVersion"))
	_, err = w.send(ctx, c.object, c.dryRun(forcedApply, goal.JSON()).request)
	return err
}

// whatHappened is for a CRD that someone else has written. Only the server knows the form in which it stores the chart's.
func (c *CRDWrite) whatHappened(ctx context.Context, client *cluster.Client) error {
	answer, err := c.question(forcedApply).ask(ctx, client)
	if err != nil || answer.Body == nil {
		return cmp.Or(err, errChangedMeanwhile)
	}
	applied, err := parseLive(c.ID, answer.Body)
	if err != nil {
		return err
	}
	lacks := func(marks string) bool {
		return !states(applied.root.Get("metadata", marks), c.now.root.Get("metadata", marks))
	}
	if !tree.Equal(judgedSpec(applied), judgedSpec(c.now)) || lacks("labels") || lacks("annotations") {
		return errChangedMeanwhile
	}
	return errWrittenMeanwhile
}

// checkFieldsUnused looks again at the kind's objects, one of which may be newer than the plan.
func (c *CRDWrite) checkFieldsUnused(ctx context.Context, client *cluster.Client) error {
	for snapshot := NewSnapshot(); ; {
		round := inquiry{Snapshot: snapshot}
		obstacle, err := round.fieldInUse(c.chartCRD)
		if obstacle != "" {
			return errors.New(obstacle + "; that is new since it was checked, so run the command again")
		}
		if !errors.Is(err, errUnanswered) {
			return err
		}
		if err := snapshot.fill(ctx, client, round.open); err != nil {
			return err
		}
	}
}

// judgedSpec leaves out the certificate, which its injector may renew at any time.
func judgedSpec(now *live) *tree.Node {
	root := now.root.Clone()
	webhookOf(root).Delete("caBundle")
	return root.Get("spec")
}
