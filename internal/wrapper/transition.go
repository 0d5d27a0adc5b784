package wrapper

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/internal/release"
	"github.com/chartshim/chartshim/transforms"
)

// transition is Helm's step from a stored revision to another manifest, made safe.
type transition struct {
	exceptions
	writes
}

// planTransition works out what must be written before Helm goes from a revision
// to the manifest next, which is given unrepaired. operation names the
// revision's hooks that may run. It writes nothing.
func (s *session) planTransition(ctx context.Context, rel *release.Release, from *release.Record, next []byte, operation string) (*transition, error) {
	t := &transition{writes: writes{release: rel}}
	base, err := s.repairRevision(from, s.baseRules(), exceptions{}, operation)
	if err != nil {
		return nil, err
	}
	repaired, err := s.repairChart(next, exceptions{})
	if err != nil {
		return nil, err
	}
	before, _, err := s.index([]byte(base.content.Manifest))
	if err != nil {
		return nil, err
	}
	after, _, err := s.index(repaired.Stream)
	if err != nil {
		return nil, err
	}
	for id, old := range before {
		if updated, stays := after[id]; stays && (old.APIVersion == oldGroup) != (updated.APIVersion == oldGroup) {
			t.moved = append(t.moved, id)
		}
	}

	suspects, err := s.withDuplicates(ctx, rel, repaired.Findings)
	if err != nil {
		return nil, err
	}
	for _, id := range suspects {
		old, owned := before[id]
		if !owned {
			continue
		}
		snapshot, err := s.live().Look(ctx, id, old.APIVersion)
		switch {
		case err != nil:
			return nil, err
		case snapshot == nil:
			continue
		case snapshot.Changes && id.Frozen():
			t.frozen = append(t.frozen, id)
			continue
		case snapshot.Changes:
			t.objects = append(t.objects, snapshot)
		}
		risks := slices.Concat(live.AtRisk(id, old.Root, after[id].Root), live.AtRisk(id, snapshot.Deduped, after[id].Root))
		if len(risks) > 0 && s.patches(base.content) {
			return nil, fmt.Errorf("%s repeats %s in a way that cannot be merged, and Helm's patch would delete every copy: run this once with %s",
				id, strings.Join(slices.Compact(slices.Sorted(slices.Values(risks))), ", "), "--force (Helm 4: --force-replace)")
		}
	}

	if len(t.frozen)+len(t.moved) > 0 {
		if base, err = s.repairRevision(from, s.baseRules(), t.exceptions, operation); err != nil {
			return nil, err
		}
	}
	t.add(base)
	return t, nil
}

// withDuplicates returns the objects whose live state may have duplicates: those of
// some findings, and those that had any in a revision that was applied. That is read
// as it was before any repair, since a run may have died before it reached the objects.
func (s *session) withDuplicates(ctx context.Context, rel *release.Release, findings []transforms.Finding) ([]live.ID, error) {
	for _, record := range rel.MaybeLive() {
		content, err := rel.Original(ctx, record)
		if err == nil && content == nil {
			content = new(release.Content)
			*content, err = record.Content()
		}
		if err != nil {
			return nil, err
		}
		result, err := s.repairPart(manifestName(record), []byte(content.Manifest), s.baseRules(), exceptions{})
		if err != nil {
			return nil, err
		}
		findings = slices.Concat(findings, result.Findings)
	}
	return s.duplicatesIn(findings), nil
}

func (s *session) duplicatesIn(findings []transforms.Finding) []live.ID {
	var ids []live.ID
	seen := map[live.ID]bool{}
	for _, finding := range findings {
		if id := live.Of(finding, s.namespace); live.IsDuplicate(finding) && !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids
}

// noOperation is one on which no hook runs.
const noOperation = "none"

// patches reports whether Helm will send patches that name list entries by key.
func (s *session) patches(base release.Content) bool {
	serverSide := s.line.value("server-side", "auto")
	return !s.line.on("force", "force-replace") && serverSide != "true" && (serverSide != "auto" || base.ApplyMethod != "ssa")
}

func (s *session) repairChart(stream []byte, except exceptions) (*transforms.Result, error) {
	options := s.Options
	options.Name = chartStream
	return s.repair(stream, options, except)
}
