package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

func ownership() check {
	return check{
		Rule: engine.Rule{
			Name:    ownershipName,
			Summary: "Reports an object that already exists and does not belong to the release",
			Doc: "The rule stops the run, and names each such object with its owner. Helm's `--take-ownership` takes them over, which breaks a " +
				"release that still has them. The rule also [adopts a CRD](custom-resources.md#adopted-crds) that moves from `crds/` into the " +
				"templates.",
			Link: "https://helm.sh/docs/helm/helm_upgrade/",
		},
		resource: func(s *subject) {
			switch {
			case s.live == nil:
			case slices.Contains(s.CRDs.Adopted, s.o.Name) && s.o.Is(object.CRD):
				s.keepAdopted(true)
			case !s.Holds(s.live, s.o.ID) && !s.Adopts(s.live):
				s.refuseOwnership()
			case s.o.Is(object.CRD) && s.live.Annotation(object.AdoptedAnnotation) != "":
				s.keepAdopted(false)
			}
		},
	}
}

// Holds reports whether the stored manifest has a live object. The repair of a record
// can move an object to another API group, where the one of that name may be another release's.
func (r *Run) Holds(live *object.Live, id object.ID) bool {
	return r.Stored.Get(id) != nil && (id.Group == "" || !live.IsOfOtherRelease(r.Release) || r.wasApplied(id))
}

func (r *Run) wasApplied(id object.ID) bool {
	return slices.ContainsFunc(r.Applied, func(manifest object.Set) bool { return manifest.Get(id) != nil })
}

// Adopts reports whether Helm will take over an object that the stored manifest lacks.
func (r *Run) Adopts(live *object.Live) bool {
	if r.NoHelm && live.Release().Name == "" { // another tool may be what applies this stream
		return live.Annotation(corev1.LastAppliedConfigAnnotation) != "" || slices.ContainsFunc(live.Managers(), object.Manager.Applied)
	}
	return r.TakeOwnership || r.Operation == action.Rollback || r.Release.HasMarked(live)
}

// refuseOwnership is sure whatever hooks there are: Helm looks before it runs them.
func (s *subject) refuseOwnership() {
	if owner := s.live.Release(); s.live.IsOfOtherRelease(s.Release) {
		s.stop(ownershipName, "it exists, and is marked as that of "+owner.String()+", so Helm would refuse it for invalid ownership metadata; "+
			"rename it or leave it out "+inValues+"; --take-ownership would break that release if it is still deployed")
		return
	}
	s.stop(ownershipName, "it exists, and is no release's, so Helm would refuse it for invalid ownership metadata; "+
		"pass --take-ownership to let this release take it over, or leave it out "+inValues)
}

// planAdoption makes a CRD of the templates the release's, if the release once installed it from crds/, or the user says so.
func (p *crdPlanner) planAdoption(c chartCRD) {
	if c.live == nil || !p.runs(ownershipName, c.Object) || p.Release.HasMarked(c.live) && c.live.Annotation(object.AdoptedAnnotation) == "" {
		return
	}
	if !p.TakeOwnership && (c.live.IsOfOtherRelease(p.Release) || !p.Release.HasMarked(c.live) && !p.onceHadInCRDs(c.Name)) {
		return
	}
	update := p.tryUpdate(c, cluster.ForcedApply, true)
	switch {
	case update.obstacle == "":
		p.apply(c, update, ownershipName, "adopt", "adopted")
	case !p.TakeOwnership: // else Helm takes it over by itself
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s has moved from the chart's crds/ into its templates, and is not adopted, since %s", c.Object, update.obstacle))
		return
	}
	p.Adopted = append(p.Adopted, c.Name)
}

// onceHadInCRDs reports whether the crds/ of any stored chart has a CRD. A record keeps no subchart.
func (p *crdPlanner) onceHadInCRDs(name string) bool {
	has := func(revision *release.Revision) bool { return p.defineCRD(revision.Chart.CRDs, name) }
	return p.From != nil && has(p.From) || slices.ContainsFunc(p.Revisions(), has)
}

// keepAdopted keeps a CRD that came from crds/ from being deleted with the release. An upgrade and a
// rollback go by the resource policy of the live object, and an uninstall by that of the manifest.
func (s *subject) keepAdopted(adopts bool) {
	if adopts {
		// Where chartshim applies the chart's CRD first, Helm has nothing left to change.
		s.done = slices.ContainsFunc(s.CRDs.Changes, func(c *change.Change) bool { return c.ID == s.o.ID })
		s.tell(ownershipName, engine.Fixed, "adopted it, and gave it "+object.ResourcePolicyAnnotation+": keep, so that no rollback or uninstall deletes it with "+
			"all its objects; after an upgrade with plain Helm, only `chartshim helm uninstall` still keeps it")
	}
	if keep := s.KeepLive(s.live, ownershipName); keep != nil {
		s.decision.Ops = append(s.decision.Ops, *keep)
	}
	if s.o.Kept() && s.o.Annotation(object.AdoptedAnnotation) == "" { // the chart says so itself
		return
	}
	// A PUT takes off all that it does not state, and a patch what only the stored manifest does.
	if old := s.Stored.Get(s.o.ID); s.Method == action.Put || old != nil && old.Kept() || s.ReadOnly {
		marks := tree.Map()
		object.MarkAdopted(marks)
		for key, value := range marks.Get("metadata", "annotations").Fields() {
			s.edit(object.FieldPath("metadata", "annotations", key), value)
		}
	}
	if !s.o.Listed || len(s.decision.Edits) > 0 {
		s.decision.Ops = append(s.decision.Ops, KeepInRecord(change.AfterHelm, s.o))
	}
}

// KeepInRecord is the write after which an uninstall keeps an adopted CRD.
func KeepInRecord(phase change.Phase, crd *object.Object) change.Op {
	return change.Op{
		Phase: phase, Rule: ownershipName, Ref: crd.Ref, Optional: true, KeepCRDs: []string{crd.Name},
		Verb: "note", Past: "noted", What: "in the release's record that an uninstall keeps " + crd.String(),
	}
}

// KeepLive returns the write after which no upgrade or rollback deletes a CRD, or nil if that is so already.
// The marks get a field manager of their own, so that Helm's server-side apply does not prune them.
func (r *Run) KeepLive(crd *object.Live, rule string) *change.Op {
	policy := object.FieldPath("metadata", "annotations", object.ResourcePolicyAnnotation)
	if slices.ContainsFunc(crd.Managers(), func(m object.Manager) bool { return m.Name() == object.OwnManager && m.Owns(policy) }) {
		return nil
	}
	marks := typeMeta(crd.Ref)
	marks.Ensure("metadata").Set("name", tree.String(crd.Name))
	object.MarkAdopted(marks)
	apply := request(cluster.ForcedApply, crd.Ref, marks)
	apply.Manager = object.OwnManager
	return &change.Op{
		Rule: rule, Ref: crd.Ref, Verb: "mark", Past: "marked", What: crd.String() + " to be kept", Optional: crd.KeptOnUpgrade(),
		Request: &apply, Requires: []change.Precondition{change.Unchanged(crd.Ref, crd, object.FieldPath("metadata", "uid"))},
	}
}
