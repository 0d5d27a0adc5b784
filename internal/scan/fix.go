package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/helm/upgrade"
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
	var writes []upgrade.Write
	var written []report.Finding
	for _, record := range slices.Compact([]*release.Record{last, base}) {
		rewrite, err := s.readable(record, entry.Namespace)
		if err != nil && record == base {
			return nil, err
		}
		if err != nil {
			s.tell(s.Warn, fmt.Sprintf("release %s/%s: revision %d, which an uninstall starts from, was left as it is: %v", entry.Namespace, entry.Name, record.Revision, err))
		} else if rewrite.Needed {
			writes = append(writes, rewrite)
			for _, f := range rewrite.Findings {
				if f.Repaired() && record == base {
					written = append(written, report.Finding{Finding: f, Written: true})
				}
			}
		}
	}
	writer := &upgrade.Writer{Client: s.Client, Name: entry.Name, Namespace: entry.Namespace, Release: rel, Note: func(done string) {
		s.tell(s.Note, "in namespace "+entry.Namespace+", "+done)
	}}
	if err := writer.Begin(ctx, &upgrade.Plan{Writes: writes}); err != nil {
		return nil, err
	}
	return written, nil
}

// readable returns the rewrite after which the cluster serves all of a revision's manifest.
func (s *scanner) readable(record *release.Record, namespace string) (*upgrade.Rewrite, error) {
	revision, err := upgrade.ReadRevision(record)
	if err != nil {
		return nil, err
	}
	// Readable gives hooks every rule that is on.
	repairer := upgrade.Repairer{Target: s.Present, Options: s.Rules.Only(apiRules...), Namespace: namespace}
	rewrite, err := repairer.Readable(revision, upgrade.NoOperation)
	if err != nil {
		return nil, err
	}
	_, objects, err := repair(s.Rules.Only().Engine(s.Present), "the repaired manifest", rewrite.Content.Manifest)
	if err != nil {
		return nil, err
	}
	var left []string
	for _, object := range unserved(objects, s.Present) {
		left = append(left, fmt.Sprintf("%s/%s in %s", object.Kind, object.Name, object.APIVersion))
	}
	if len(left) > 0 {
		return nil, beyondRepairError("no rule that is on can move " + joined(left) + "; have the cluster serve that, or list the move under renames")
	}
	return rewrite, nil
}

func (s *scanner) tell(to func(string), text string) {
	s.telling.Lock()
	defer s.telling.Unlock()
	to(text)
}
