package wrapper

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/live"
	"github.com/chartshim/chartshim/transforms"
)

// transition is Helm's step from a stored revision to another manifest, made safe.
type transition struct {
	exceptions
	writes
}

// step is a move of Helm's to the manifest next, which is given unrepaired.
type step struct {
	name string
	// release and from are nil for an install.
	release *release.Release
	from    *release.Record
	next    []byte
	// operation names the hooks of from that may run.
	operation string
}

// sides is a step with both its manifests repaired.
type sides struct {
	base          *revision
	before, after map[live.ID]live.Object
	// findings are those of the next manifest.
	findings []transforms.Finding
}

// planTransition works out what must be written before Helm takes a step. It writes nothing.
func (s *session) planTransition(ctx context.Context, st step) (*transition, error) {
	t := &transition{writes: writes{release: st.release}}
	both, err := s.repairSides(st, exceptions{}, nil)
	if err != nil {
		return nil, err
	}
	for id, old := range both.before {
		if updated, stays := both.after[id]; stays && (old.APIVersion == oldGroup) != (updated.APIVersion == oldGroup) {
			t.moved = append(t.moved, id)
		}
	}
	snapshots, untouched, err := s.lookAtDuplicates(ctx, st, both)
	if err != nil {
		return nil, err
	}

	// An exception covers its whole document, so in a List one can call for another.
	for again := t.freeze(snapshots, both) || len(t.moved)+len(untouched) > 0; again; again = t.freeze(snapshots, both) {
		if both, err = s.repairSides(st, t.exceptions, untouched); err != nil {
			return nil, err
		}
	}

	for _, snapshot := range snapshots {
		id, state := snapshot.ID, snapshot.Now
		if snapshot.Changes && !slices.Contains(t.frozen, id) {
			t.objects, state = append(t.objects, snapshot), snapshot.Deduped
		}
		risks := live.AtRisk(id, both.after[id].Root, both.before[id].Root, state)
		if len(risks) > 0 && !id.Frozen() && s.patches(both.base.content) {
			return nil, fmt.Errorf("%s repeats %s in a way that cannot be merged, and Helm's patch would delete every copy: "+
				"run this once with --force (Helm 4: --force-replace)", id, strings.Join(risks, ", "))
		}
	}
	t.add(both.base)
	return t, nil
}

// repairSides leaves the duplicates of untouched objects in the stored side alone.
func (s *session) repairSides(st step, except exceptions, untouched []live.ID) (*sides, error) {
	next, err := s.repairChart(st.next, except)
	if err != nil {
		return nil, err
	}
	both := &sides{base: &revision{}, findings: next.Findings}
	if both.after, _, err = s.index(next.Stream); err != nil {
		return nil, err
	}
	if st.from == nil {
		if s.helm.major >= 4 {
			both.base.content.ApplyMethod = serverSideApply
		}
		return both, nil
	}
	except.frozen = slices.Concat(except.frozen, untouched)
	if both.base, err = s.repairRevision(st.from, s.baseRules(), except, st.operation); err != nil {
		return nil, err
	}
	both.before, _, err = s.index([]byte(both.base.content.Manifest))
	return both, err
}

// lookAtDuplicates reads the live objects that Helm will patch and that may have
// duplicates. The untouched ones have some too, but need nothing: Helm deletes them,
// or, as custom resources, replaces their lists whole.
func (s *session) lookAtDuplicates(ctx context.Context, st step, both *sides) (snapshots []*live.Snapshot, untouched []live.ID, err error) {
	suspects, err := s.withDuplicates(ctx, st.release, both.findings)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range suspects {
		updated, stays := both.after[id]
		_, owned := both.before[id]
		if !stays || id.Group != "" {
			if owned {
				untouched = append(untouched, id)
			}
			continue
		}
		snapshot, err := s.live().Look(ctx, id, updated.APIVersion)
		if err != nil {
			return nil, nil, err
		}
		if snapshot != nil && (owned || s.adopts(snapshot, st.name) && s.patches(both.base.content)) {
			snapshots = append(snapshots, snapshot)
		}
	}
	return snapshots, untouched, nil
}

// adopts reports whether Helm will take over an object that no revision of the release holds.
func (s *session) adopts(snapshot *live.Snapshot, release string) bool {
	name, namespace := snapshot.Release()
	return s.line.on("take-ownership") || name == release && namespace == s.namespace
}

// freeze excepts the objects that must keep their duplicates, and reports whether it found more.
func (t *transition) freeze(snapshots []*live.Snapshot, both *sides) bool {
	count := len(t.frozen)
	for _, snapshot := range snapshots {
		if id := snapshot.ID; snapshot.Changes && !slices.Contains(t.frozen, id) && (id.Frozen() || snapshot.UndoneBy(both.after[id].Root)) {
			t.frozen = append(t.frozen, id)
		}
	}
	return len(t.frozen) > count
}

// withDuplicates returns the objects whose live state may have duplicates: those of
// some findings, and those that had any in a revision that was applied. That is read
// as it was before any repair, since a run may have died before it reached the objects.
func (s *session) withDuplicates(ctx context.Context, rel *release.Release, findings []transforms.Finding) ([]live.ID, error) {
	if rel == nil {
		return s.duplicatesIn(slices.DeleteFunc(slices.Clone(findings), func(f transforms.Finding) bool { return !repairs(f) })), nil
	}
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

// serverSideApply is the ApplyMethod of a revision that Helm 4 applied so, as it does an install.
const serverSideApply = "ssa"

// patches reports whether Helm will send patches that name list entries by key.
func (s *session) patches(base release.Content) bool {
	serverSide := s.line.value("server-side", "auto")
	return !s.line.on("force", "force-replace") && serverSide != "true" && (serverSide != "auto" || base.ApplyMethod != serverSideApply)
}
