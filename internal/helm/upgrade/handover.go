package upgrade

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	liverules "github.com/chartshim/chartshim/internal/rules/live"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// needsHandover reports whether Helm's server-side apply would meet beforeFirstApply,
// now or in a later upgrade. A server gives that manager every field of an object
// whose field sets it has lost: they were of an API that is gone, or it held duplicates.
func (p *planner) needsHandover(o *object, now *live) bool {
	return p.Method == Apply && p.before.byID[o.ID] != nil &&
		(slices.ContainsFunc(now.managers(), managedBy(beforeFirstApply)) || !slices.ContainsFunc(p.usableManagers(o, now), managedBy(helmManager)))
}

func (r Repairer) usableManagers(o *object, now *live) []*tree.Node {
	return slices.DeleteFunc(now.managers(), func(entry *tree.Node) bool {
		return managedBy(beforeFirstApply)(entry) || !r.Target.Serves(entry.Get("apiVersion").Text(), o.Kind)
	})
}

// spareSetByHand keeps from the handover each field that the chart has not changed, and whose
// live value is another. It reports whether it has left any out of what Helm sends.
func (x *examination) spareSetByHand(refusal *metav1.Status) (left bool, err error) {
	if !x.runs(liverules.FieldConflictName, x.o) {
		return false, nil
	}
	// The live object names no manager's fields, but the result of an apply does.
	answer, err := x.ask(x.application(x.o, x.goal, forcedApply))
	if err != nil || answer.Body == nil {
		return false, err
	}
	result, err := parseLive(x.o.ID, answer.Body)
	if err != nil {
		return false, err
	}
	state := x.now.root
	if d := x.dedupeOf(x.o.ID); d != nil {
		state = d.deduped
	}
	for _, c := range x.conflicts(refusal) {
		if c.path = pathOf(c.field, result.managers(), isHelmsApply); c.manager != beforeFirstApply || c.path == nil {
			continue
		}
		_, stated := nodeAt(x.goal, c.path)
		_, value := nodeAt(state, c.path)
		// The server's own form of the chart's value, as 1 for 1000m.
		_, applied := nodeAt(result.root, c.path)
		mayBeOfAFailedUpgrade := slices.ContainsFunc(x.applied, func(revision objects) bool {
			_, written := nodeAt(revision.rootOf(x.o.ID), c.path)
			return written != nil && !tree.Equal(written, stated)
		})
		if stated == nil || value == nil || tree.Equal(applied, value) || mayBeOfAFailedUpgrade || !x.chartKeeps(c, stated) {
			continue
		}
		x.setByHand, left = append(x.setByHand, c.path), true
		x.leave(c, "kept the live value of "+c.field+", which someone has set otherwise, since the chart has not changed it")
	}
	return left, nil
}

// planHandover gives Helm the fields that its stored manifest states, and no others:
// it would prune those. The server works out which they are, in a dry run. Those that
// were set by hand get a manager too, or the next upgrade would overwrite them unseen.
func (p *planner) planHandover(o *object, now *live, setByHand []fieldpath.Path) (*Edit, error) {
	var applied *tree.Node
	trials := []*object{p.before.byID[o.ID], o}
	if p.dedupeOf(o.ID) != nil { // before 1.29, no apply gets past a live object's duplicates
		absent := &object{ID: o.ID, apiVersion: o.apiVersion, root: trials[0].whole().Clone()}
		absent.Name = "chartshim-dry-run"
		absent.root.Get("metadata").Set("name", tree.String(absent.Name))
		trials = append(trials, absent)
	}
	for _, stated := range trials {
		if applied != nil || slices.ContainsFunc(p.usableManagers(o, now), managedBy(helmManager)) {
			break
		}
		answer, err := p.ask(stated.dryRun(forcedApply, stated.whole().JSON()))
		if err != nil {
			return nil, err
		}
		if result, err := parseLive(o.ID, answer.Body); err == nil {
			if i := slices.IndexFunc(result.managers(), isHelmsApply); i >= 0 {
				applied = result.managers()[i]
			}
		}
	}
	// A server cannot even try an apply where the manager's version has a field that the object has lost.
	if i := slices.IndexFunc(now.managers(), isHelmsApply); applied == nil && i >= 0 && !slices.ContainsFunc(p.usableManagers(o, now), isHelmsApply) {
		applied = now.managers()[i].Clone()
		applied.Set("apiVersion", tree.String(o.apiVersion))
	}
	if applied == nil && len(setByHand) == 0 && !slices.ContainsFunc(now.managers(), managedBy(beforeFirstApply)) {
		return nil, nil
	}
	repairer := p.Repairer
	what := "Helm the field manager of the live " + o.String() + " for server-side apply, which changes no value"
	edit := managersEdit(o, "make", "made", what, func(now *live) []*tree.Node {
		managers, spared := repairer.usableManagers(o, now), fieldpath.NewSet(setByHand...)
		if applied != nil && !slices.ContainsFunc(managers, isHelmsApply) {
			managers = append(managers, withFieldSet(applied, fieldSet(applied).RecursiveDifference(spared)))
		}
		if !spared.Empty() {
			managers = append(managers, withFieldSet(tree.Map(
				tree.F("manager", tree.String(scaleManager)), tree.F("operation", tree.String("Update")),
				tree.F("apiVersion", tree.String(o.apiVersion)), tree.F("fieldsType", tree.String("FieldsV1")),
			), spared))
		}
		return managers
	})
	if applied == nil {
		return edit, nil
	}
	judged := []*live{now}
	if d := p.dedupeOf(o.ID); d != nil {
		deduped, err := parseLive(o.ID, d.text)
		if err != nil {
			return nil, err
		}
		judged = append(judged, deduped)
	}
	handOver, stated := edit.patch, p.before.rootOf(o.ID)
	edit.patch = func(now *live) ([]byte, error) {
		if anyChanged(fieldSet(applied), stated, judged, now) { // Helm would overwrite that unseen
			return nil, errChangedMeanwhile
		}
		return handOver(now)
	}
	return edit, nil
}

// anyChanged reports whether one of a manifest's fields has a value that it had in none of some earlier states.
func anyChanged(fields *fieldpath.Set, manifest *tree.Node, earlier []*live, now *live) (changed bool) {
	fields.Leaves().Iterate(func(path fieldpath.Path) {
		_, value := nodeAt(now.root, path)
		if _, stated := nodeAt(manifest, path); stated != nil && (stated.IsNull() || stated.IsMap() && stated.Len() == 0) {
			return // its keys are for others to set
		}
		changed = changed || !slices.ContainsFunc(earlier, func(state *live) bool {
			_, had := nodeAt(state.root, path)
			return tree.Equal(had, value)
		})
	})
	return changed
}
