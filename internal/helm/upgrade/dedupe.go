package upgrade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

// Helm's patch names a list's entries by key. When one of two entries with the
// same key goes, the patch deletes that key, and so both:
// https://github.com/kubernetes/kubernetes/issues/58477
// A deduped record is not enough: a new value would land on the live object's shadowed entry.

// dedupe is a live object, and what it becomes without the release's shadowed entries.
type dedupe struct {
	*object
	// now and deduped leave out the duplicates that others added.
	now, deduped *tree.Node
	// text is the deduped object, whole. It is nil where nothing changes.
	text []byte
	edit *Edit
	// touchesOthers says that another's entry reads a shadowed one, and would have to be rewritten.
	touchesOthers bool
	// overridden are the release's keys in which another's entry is in force.
	overridden []string
}

// dedupe merges only the entries that are the release's.
func (r Repairer) dedupe(o *object, now *live, author authorship) (*dedupe, error) {
	author = author.of(now)
	d := &dedupe{object: o}
	// An entry is known by its place in the text, which the engine parses again. Another's
	// that stands alone is left to the rules, which see to what its references read.
	merged, repeats := map[int]bool{}, false
	var theirs []string
	author.eachKey(now.root, func(key string, _ *tree.Node, all, own []*tree.Node) {
		repeats = repeats || len(own) > 1
		if len(own) > 0 && own[len(own)-1] != all[len(all)-1] && strings.HasPrefix(key, "env ") {
			d.overridden = append(d.overridden, key)
		}
		for _, entry := range all {
			merged[entry.Column] = len(all) == 1 || slices.Contains(own, entry)
			if !slices.Contains(own, entry) {
				theirs = append(theirs, entry.Fingerprint())
			}
		}
	})
	if !repeats {
		return d, nil
	}
	config := duplicates.Config{KeepFirstEnv: r.Options.KeepFirstEnv, Spares: func(entry *tree.Node) bool { return !merged[entry.Column] }}
	lists := slices.DeleteFunc([]engine.Rule{duplicates.Env(config), duplicates.Entry(config)}, func(rule engine.Rule) bool { return !r.Options.Runs(rule.Name) })
	result, err := engine.Engine{Rules: lists, Target: r.Target, Limits: r.Options.Limits}.Repair(engine.Policy{}, engine.File{Text: now.text})
	if err != nil {
		return nil, err
	}
	deduped, err := parseLive(o.ID, result.Stream)
	if err != nil {
		return nil, err
	}
	d.now, d.deduped = author.withoutOthers(now.root), author.withoutOthers(deduped.root)
	if tree.Equal(now.root, deduped.root) {
		return d, nil
	}
	left := map[string]bool{}
	author.eachKey(deduped.root, func(_ string, _ *tree.Node, all, _ []*tree.Node) {
		for _, entry := range all {
			left[entry.Fingerprint()] = true
		}
	})
	d.touchesOthers = slices.ContainsFunc(theirs, func(entry string) bool { return !left[entry] })
	d.text, d.edit = deduped.text, r.dedupeEdit(o, author)
	return d, nil
}

func (r Repairer) dedupeEdit(o *object, author authorship) *Edit {
	edit := &Edit{object: o, verb: "dedupe", past: "deduped", what: "the live " + o.String()}
	if o.is("Deployment", "StatefulSet", "DaemonSet") {
		edit.what += ", which rolls its pods"
	}
	edit.patch = func(now *live) ([]byte, error) {
		fresh, err := r.dedupe(o, now, author)
		if err != nil || fresh.text == nil {
			return nil, err
		}
		if fresh.touchesOthers {
			return nil, errChangedMeanwhile
		}
		return restate(o.ID, fresh.text)
	}
	return edit
}

// restate makes a merge patch of a whole object, with its resourceVersion: that replaces lists whole.
func restate(id ID, text []byte) ([]byte, error) {
	var fields, metadata map[string]json.RawMessage
	if json.Unmarshal(text, &fields) != nil || json.Unmarshal(fields["metadata"], &metadata) != nil {
		return nil, fmt.Errorf("the deduped %s cannot be written as JSON", id)
	}
	delete(fields, "status")
	delete(metadata, "managedFields")
	var err error
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// undoneBy reports whether next repeats a key that the dedupe merges. A patch from
// one entry to two leaves one, with the first value, which was the shadowed one.
func (d *dedupe) undoneBy(next *tree.Node) bool {
	merged := atRisk(d.ID, d.deduped, d.now)
	return slices.ContainsFunc(atRisk(d.ID, d.deduped, next), func(key string) bool { return slices.Contains(merged, key) })
}

// planDedupes returns the live objects to dedupe, and excepts those that must keep their duplicates.
func (p *planner) planDedupes() ([]*dedupe, error) {
	suspects, applied, err := p.readApplied()
	if err != nil {
		return nil, err
	}
	p.applied = applied
	candidates, err := p.findDuplicates(applied)
	if err != nil {
		return nil, err
	}
	for _, d := range candidates {
		if d.edit != nil && (d.hasFixedPods() || d.touchesOthers || d.undoneBy(d.root)) {
			p.except.frozen = append(p.except.frozen, d.ID)
		}
	}
	// These need nothing: Helm deletes them, or, as custom resources, replaces their lists whole.
	untouched := slices.DeleteFunc(slices.Clone(suspects), func(id ID) bool {
		return p.before.byID[id] == nil || p.after.byID[id] != nil && id.Group == ""
	})
	if len(p.except.frozen)+len(p.except.moved)+len(untouched) > 0 {
		if err := p.repairSides(untouched); err != nil {
			return nil, err
		}
	}
	var dedupes []*dedupe
	p.unmerged = map[ID][]string{}
	for _, d := range candidates {
		state := d.now
		for _, key := range slices.Sorted(slices.Values(d.overridden)) {
			p.warnings = append(p.warnings, fmt.Sprintf("the live %s has a further entry for %s, which no revision of the release wrote; it is left, and overrides the chart's", d.ID, key))
		}
		if d.edit != nil && !slices.Contains(p.except.frozen, d.ID) {
			dedupes, state = append(dedupes, d), d.deduped
		}
		risks := atRisk(d.ID, p.after.rootOf(d.ID), p.before.rootOf(d.ID), state)
		if len(risks) > 0 && slices.Contains(suspects, d.ID) && !d.hasFixedPods() && p.Method == Patch {
			p.unmerged[d.ID] = risks
		}
	}
	return dedupes, nil
}

// dedupeOf is nil for an object that the plan does not dedupe.
func (p *planner) dedupeOf(id ID) *dedupe {
	if i := slices.IndexFunc(p.dedupes, func(d *dedupe) bool { return d.ID == id }); i >= 0 {
		return p.dedupes[i]
	}
	return nil
}

// findDuplicates looks at each built-in object that Helm will change. No record need
// show its duplicates: a run may have died, or its backup have gone with its revision.
func (p *planner) findDuplicates(applied []objects) ([]*dedupe, error) {
	var candidates []*dedupe
	if p.Method == Apply && !p.migrates() {
		return nil, nil // an apply replaces all entries of a key
	}
	for _, o := range p.after.inOrder {
		now, owned := p.lives[o.ID], p.before.byID[o.ID] != nil
		if now == nil || o.Group != "" || !owned && (!p.adopts(now) || p.Method != Patch) {
			continue
		}
		manifests := applied
		if !owned {
			manifests = append(slices.Clip(applied), p.unrepaired())
		}
		author := authorship{adopted: !owned}
		for _, manifest := range manifests {
			author.written = append(author.written, manifest.rootOf(o.ID))
		}
		d, err := p.dedupe(o, now, author)
		if err == nil && len(d.overridden) > 0 && p.From != nil {
			if author.earlier, err = p.earlier(o.ID); err == nil {
				d, err = p.dedupe(o, now, author)
			}
		}
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, d)
	}
	return candidates, nil
}

// earlier returns an object as each stored revision had it before any repair.
func (p *planner) earlier(id ID) ([]*tree.Node, error) {
	answer, err := p.ask(Question{Verb: history})
	var roots []*tree.Node
	for i := range answer.Revisions {
		revision := &answer.Revisions[i]
		written, _ := p.index(revision.manifestName(), []byte(revision.Manifest)) // one that cannot be read shows nothing
		roots = append(roots, written.rootOf(id))
	}
	return roots, err
}

// adopts reports whether Helm will take over an object that no revision of the release holds.
func (p *planner) adopts(now *live) bool {
	name, namespace := now.release()
	if p.Observing && name == "" { // another tool may be what applies this stream
		return now.annotation(corev1.LastAppliedConfigAnnotation) != "" || slices.ContainsFunc(now.managers(), func(entry *tree.Node) bool { return entry.Get("operation").Text() == "Apply" })
	}
	return p.TakeOwnership || p.Operation == Rollback ||
		name == p.Release && namespace == p.Namespace && now.root.Get("metadata", "labels", managedByLabel).Text() == managedByHelm
}

// readApplied returns the manifests that were applied, and the objects that have
// duplicates in those or in the next one.
func (p *planner) readApplied() (suspects []ID, applied []objects, err error) {
	findings := slices.Clone(p.next.Findings)
	if p.From == nil {
		findings = slices.DeleteFunc(findings, func(f engine.Finding) bool { return !f.Repaired() })
	}
	for i := range p.Applied {
		revision := &p.Applied[i]
		result, err := p.manifest(revision, p.baseRules().Engine(p.Target), exceptions{})
		if err != nil {
			return nil, nil, err
		}
		written, _ := p.index(revision.manifestName(), []byte(revision.Manifest)) // the rules have read it
		findings, applied = append(findings, result.Findings...), append(applied, written)
	}
	return p.duplicatesIn(findings), applied, nil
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
