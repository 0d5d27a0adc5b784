package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/apply"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/plan"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/report"
)

// beyondRepairError says why no rewrite would free a release.
type beyondRepairError string

func (b beyondRepairError) Error() string { return string(b) }

// fix makes a release's records ones that Helm can read on the cluster as it is, and
// returns the repairs that it wrote.
func (s *scanner) fix(ctx context.Context, entry *release.Entry) ([]report.Finding, error) {
	rel, err := entry.Store.Read(ctx, entry.Name)
	if err != nil {
		return nil, err
	}
	last, base := rel.Last(), rel.UpgradeBase()
	if rel.Pending() || base == nil {
		return nil, beyondRepairError("Helm is at work on it, or was when it died")
	}
	// An uninstall and a rollback start from the newest. The base goes last, so
	// that after a stop the release is still blocked, and the next run ends the job.
	records := snapshot.New(ctx, snapshot.Of(s.Client, rel))
	in := plan.Input{Target: s.Present, Options: s.Rules.Only(plan.APIRules()...), History: rel.History} // hooks get every rule that is on
	in.Release = object.Release{Name: entry.Name, Namespace: entry.Namespace}
	var ops []change.Op
	var written []report.Finding
	for _, record := range slices.Compact([]*release.Record{last, base}) {
		rewrite, err := readable(in.Reading(record.Revision), records)
		if err != nil && record == base {
			return nil, err
		}
		if err != nil {
			s.tell(s.Warn, fmt.Sprintf("release %s/%s: revision %d, which an uninstall starts from, was left as it is: %v", entry.Namespace, entry.Name, record.Revision, err))
		} else if len(rewrite.Ops) > 0 {
			ops = append(ops, rewrite.Ops...)
			for _, f := range rewrite.Findings {
				if f.Repaired() && record == base {
					written = append(written, report.Finding{Finding: f, Written: true})
				}
			}
		}
	}
	executor := &apply.Executor{Client: s.Client, Release: in.Release, Stored: rel, Note: func(done string) {
		s.tell(s.Note, "in namespace "+entry.Namespace+", "+done)
	}}
	if err = executor.Validate(ctx, ops); err == nil {
		err = executor.Execute(ctx, ops, change.BeforeHelm)
	}
	if err != nil {
		return nil, err
	}
	return written, nil
}

// readable returns the plan after which the cluster serves all of a revision's manifest.
func readable(in plan.Input, records *snapshot.Snapshot) (*plan.Plan, error) {
	p, err := plan.Build(in, records)
	if err != nil || len(p.Unserved) == 0 {
		return p, err
	}
	var left []string
	for _, ref := range p.Unserved {
		left = append(left, fmt.Sprintf("%s/%s in %s", ref.Kind, ref.Name, ref.APIVersion))
	}
	return nil, beyondRepairError("no rule that is on can move " + joined(left) + "; have the cluster serve that, or list the move under renames")
}

func (s *scanner) tell(to func(string), text string) {
	s.telling.Lock()
	defer s.telling.Unlock()
	to(text)
}
