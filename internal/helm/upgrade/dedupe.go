package upgrade

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Helm's patch names a list's entries by key. When one of two entries with the
// same key goes, the patch deletes that key, and so both:
// https://github.com/kubernetes/kubernetes/issues/58477
// A deduped record is not enough: a new value would land on the live object's shadowed entry.

// Dedupe is the write that removes a live object's shadowed entries.
type Dedupe struct {
	*object
	repairer     Repairer
	now, deduped *live
}

func (r Repairer) dedupe(o *object, now *live) (*Dedupe, error) {
	result, err := r.Options.Only(duplicates.ListRules()...).Engine(r.Target).Repair(engine.Policy{}, engine.File{Text: now.text})
	if err != nil {
		return nil, err
	}
	deduped, err := parseLive(o.ID, result.Stream)
	return &Dedupe{object: o, repairer: r, now: now, deduped: deduped}, err
}

func (d *Dedupe) changes() bool { return !tree.Equal(d.now.root, d.deduped.root) }

// undoneBy reports whether next repeats a key that the dedupe merges. A patch from
// one entry to two leaves one, with the first value, which was the shadowed one.
func (d *Dedupe) undoneBy(next *tree.Node) bool {
	merged := atRisk(d.ID, d.deduped.root, d.now.root)
	return slices.ContainsFunc(atRisk(d.ID, d.deduped.root, next), func(key string) bool { return slices.Contains(merged, key) })
}

// planDedupes returns the live objects to dedupe, and excepts those that must keep their duplicates.
func (p *planner) planDedupes() ([]*Dedupe, error) {
	candidates, untouched, err := p.findDuplicates()
	if err != nil {
		return nil, err
	}
	for _, d := range candidates {
		if d.changes() && (d.hasFixedPods() || d.undoneBy(d.root)) {
			p.except.frozen = append(p.except.frozen, d.ID)
		}
	}
	if len(p.except.frozen)+len(p.except.moved)+len(untouched) > 0 {
		if err := p.repairSides(untouched); err != nil {
			return nil, err
		}
	}
	var dedupes []*Dedupe
	for _, d := range candidates {
		state := d.now
		if d.changes() && !slices.Contains(p.except.frozen, d.ID) {
			dedupes, state = append(dedupes, d), d.deduped
		}
		risks := atRisk(d.ID, p.after.rootOf(d.ID), p.before.rootOf(d.ID), state.root)
		if len(risks) > 0 && !d.hasFixedPods() && p.Method == Patch {
			return nil, fmt.Errorf("%s repeats %s in a way that cannot be merged, and Helm's patch would delete every copy: "+
				"run this once with --force (Helm 4: --force-replace)", d.ID, strings.Join(risks, ", "))
		}
	}
	return dedupes, nil
}

// findDuplicates looks at the live objects that Helm will patch and that may have
// duplicates. The untouched ones have some too, but need nothing: Helm deletes them,
// or, as custom resources, replaces their lists whole.
func (p *planner) findDuplicates() (candidates []*Dedupe, untouched []ID, err error) {
	suspects, err := p.suspects()
	if err != nil {
		return nil, nil, err
	}
	for _, id := range suspects {
		updated, owned := p.after.byID[id], p.before.byID[id] != nil
		if updated == nil || id.Group != "" {
			if owned {
				untouched = append(untouched, id)
			}
			continue
		}
		now, err := p.live(updated)
		if err != nil && !errors.Is(err, errUnanswered) {
			return nil, nil, err
		}
		if now != nil && (owned || p.adopts(now) && p.Method == Patch) {
			d, err := p.dedupe(updated, now)
			if err != nil {
				return nil, nil, err
			}
			candidates = append(candidates, d)
		}
	}
	if len(p.open) > 0 {
		return nil, nil, errUnanswered
	}
	return candidates, untouched, nil
}

// adopts reports whether Helm will take over an object that no revision of the release holds.
func (p *planner) adopts(now *live) bool {
	name, namespace := now.release()
	return p.TakeOwnership || name == p.Release && namespace == p.Namespace
}

// suspects returns the objects whose live state may have duplicates: those that
// have any in the next manifest, or had in one that was applied.
func (p *planner) suspects() ([]ID, error) {
	findings := slices.Clone(p.findings)
	if p.From == nil {
		findings = slices.DeleteFunc(findings, func(f engine.Finding) bool { return !f.Repaired() })
	}
	for i := range p.Applied {
		result, err := p.manifest(&p.Applied[i], p.baseRules().Engine(p.Target), exceptions{})
		if err != nil {
			return nil, err
		}
		findings = append(findings, result.Findings...)
	}
	return p.duplicatesIn(findings), nil
}

func (r Repairer) duplicatesIn(findings []engine.Finding) []ID {
	var ids []ID
	seen := map[ID]bool{}
	for _, finding := range findings {
		if id := idOf(finding.Ref, r.Namespace); duplicates.OfList(finding) && !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids
}
