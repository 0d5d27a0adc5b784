package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/chartshim/chartshim/internal/apply"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// Result is how a run has ended.
type Result struct {
	// Source is YAML that is safe to commit now. It is nil where none is.
	Source []byte
	// Unfinished says that the user has to act before the move can go on.
	Unfinished bool
}

// Run plans the move, and with Fix makes the live repairs. It never writes to the Application.
func Run(ctx context.Context, o Options) (Result, error) {
	p, err := o.plan()
	if err != nil {
		return Result{}, err
	}
	for _, warning := range append(p.obstacles, p.warnings...) {
		o.Warn(warning)
	}
	result := Result{Source: p.before, Unfinished: len(p.obstacles) > 0}
	if len(p.ops) > 0 && (!o.Fix || p.refusal != "") {
		for _, op := range p.ops {
			o.Note("--fix would " + op.String())
		}
		switch {
		case o.Fix:
			o.Note("nothing was changed: " + p.refusal)
		case p.refusal != "":
			o.Note("--fix has to wait: " + p.refusal)
		default:
			o.Note("next, run this again with --fix")
		}
		result.Unfinished = result.Unfinished || o.Fix || p.before == nil
		return result, nil
	}
	executor := apply.Executor{Client: p.at.Client, Note: o.Note}
	if err := executor.Validate(ctx, p.ops); err != nil {
		return Result{}, p.masked(err)
	}
	if err := executor.Execute(ctx, p.ops, change.BeforeHelm); err != nil {
		return Result{}, fmt.Errorf("%w; do not sync until a run with --fix has finished", p.masked(err))
	}
	if len(p.ops) == 0 && !p.isPending() {
		o.Note("the Application " + p.app.Name + " needs no live repair")
	}
	if p.next != "" {
		o.Note("next, " + p.next)
	}
	result.Source, result.Unfinished = p.after, result.Unfinished || p.after == nil
	return result, nil
}

// masked hides the objects' values, which a webhook or a policy may quote.
func (s *survey) masked(err error) error {
	if err == nil {
		return nil
	}
	var roots []*tree.Node
	for _, r := range s.all {
		roots = append(roots, r.live.Root, r.sent)
	}
	return errors.New(cluster.Mask(err.Error(), roots...))
}
