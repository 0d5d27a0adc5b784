package checks

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/dedupe"
)

func immutableField() check {
	return check{
		Rule: engine.Rule{
			Name:          immutableFieldName,
			RefusedAlways: true,
			Summary:       "Keeps the live value of an immutable field, if the chart then means the same",
			Doc: "The rule keeps a workload's live selector, and the live labels of claim templates. It keeps a label on the pods only if no " +
				"selector in the chart or the cluster sees a difference, and as `lossy` if those cannot be read. It also clears a default that " +
				"the server now refuses, such as `rollingUpdate` under `Recreate`.\n\n" +
				"Any other change to an immutable field stops the run, unless you enable `replace-immutable`.",
			Link: "https://kubernetes.io/docs/concepts/workloads/controllers/deployment/#label-selector-updates",
		},
		resource: (*subject).checkUnmerged,
		rejected: func(s *subject, rejection *cluster.Rejection) resolution {
			if s.live == nil || rejection.Code != http.StatusUnprocessableEntity || !rejection.NamesFields() && rejection.Message != cannotPatch {
				return notMine
			}
			var obstacle string
			if s.runs(immutableFieldName, s.o) {
				kept := s.clearDefaults(rejection)
				if !kept && s.mayKeepLiveValues(rejection) {
					kept, obstacle = s.keepSelector()
					kept = kept || s.keepClaimLabels()
				}
				if kept {
					return repaired
				}
			}
			return s.cannotChange(rejection, obstacle)
		},
	}
}

// clearDefaults removes each field that the server rejects, and that only the server
// itself has set, as it does rollingUpdate. It reports whether there was any.
func (s *subject) clearDefaults(rejection *cluster.Rejection) (found bool) {
	for _, cause := range rejection.Causes() {
		keys := strings.Split(cause.Field, ".")
		path := object.FieldPath(keys...)
		owners := slices.DeleteFunc(s.live.Managers(), func(m object.Manager) bool { return m.IsMadeUp() || !m.Owns(path) })
		if s.Method == action.Put || s.live.Root.Get(keys...) == nil || s.sent().Get(keys...) != nil || s.sent().Get(keys[:len(keys)-1]...) == nil ||
			s.stored().Get(keys...) != nil || slices.ContainsFunc(s.cleared, path.Equals) || slices.ContainsFunc(owners, object.Manager.IsOther) {
			continue
		}
		found, s.cleared = true, append(s.cleared, path)
		switch {
		case s.Method == action.Patch:
			s.edit(path, tree.Null())
		case len(owners) == 0 || !s.migrates():
			s.prunesUnseen = true
			s.migrate("hand", "handed", cause.Field+" of the live "+s.o.String()+" to Helm, which prunes it", givingToHelm(s.live.Root, keys))
		default:
			continue // Helm prunes it by itself
		}
		s.tell(immutableFieldName, engine.Fixed, "cleared "+cause.Field+", which the server filled in and refuses beside the chart's new values")
	}
	return found
}

// givingToHelm gives a field to Helm alone. Its next apply lacks the field, and so removes it.
func givingToHelm(live *tree.Node, keys []string) func([]object.Manager) []object.Manager {
	owned := fieldpath.NewSet()
	var own func(n *tree.Node, keys []string)
	own = func(n *tree.Node, keys []string) {
		owned.Insert(object.FieldPath(keys...))
		for key, value := range n.Fields() {
			own(value, append(slices.Clone(keys), key))
		}
	}
	own(live.Get(keys...), keys)
	return func(managers []object.Manager) []object.Manager {
		managers = releasing(object.FieldPath(keys...), object.Manager.IsHelm)(managers)
		i := slices.IndexFunc(managers, object.Manager.IsHelmsApply)
		if i < 0 {
			i = slices.IndexFunc(managers, object.Manager.IsHelm)
		}
		if i >= 0 {
			managers[i] = managers[i].WithFields(managers[i].Fields().Union(owned))
		}
		return managers
	}
}

func (s *subject) mayKeepLiveValues(rejection *cluster.Rejection) bool {
	// Of a StatefulSet, the server names only the whole spec.
	return s.o.SelectsPods() && !s.leftToHook(s.o) && slices.ContainsFunc(rejection.Causes(), func(cause metav1.StatusCause) bool {
		return cause.Field == "spec" || strings.HasPrefix(cause.Field, "spec.selector") || strings.HasPrefix(cause.Field, "spec.volumeClaimTemplates")
	})
}

// versionLabels say only which chart made a pod.
var versionLabels = []string{"chart", "helm.sh/chart", "heritage", object.ManagedByLabel}

// keepSelector keeps the live selector where the result means the same. Else it may say why not.
func (s *subject) keepSelector() (kept bool, obstacle string) {
	live := s.live.Root.Get("spec", "selector")
	selector, meant := object.Selector(live), s.o.PodLabels(s.sent())
	if stated := object.Selector(s.sent().Get("spec", "selector")); selector.String() == stated.String() || !stated.Matches(meant) {
		return false, ""
	}
	// The pods take what they lack for the live selector from the live pods.
	carried, livePods := labels.Set{}, s.o.PodLabels(s.live.Root)
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if key := requirement.Key(); !requirement.Matches(meant) && livePods.Has(key) {
			carried[key] = livePods[key]
		}
	}
	keys, final := slices.Sorted(maps.Keys(carried)), labels.Merge(meant, carried)
	outcome, message := engine.Fixed, "kept the live selector, which cannot change, and which selects the new pods too"
	if len(keys) > 0 {
		message = "kept the live selector, which cannot change, so the pods keep its labels " + strings.Join(keys, ", ")
	}
	written := s.Written.RootOf(s.o.ID).Get("spec", "selector") // and so not one that a conversion made up
	for _, key := range keys {
		switch {
		case !meant.Has(key):
		case slices.Contains(object.SelectorKeys(object.Selector(written)), key):
			return false, "the live selector needs the label " + key + " at another value than the chart's selector"
		case written != nil && !slices.Contains(versionLabels, key):
			outcome = engine.Lossy
		}
	}
	if outcome == engine.Lossy {
		message += ", with other values than the chart gives"
	}
	selections := s.selections()
	if len(keys) > 0 {
		outside, unread := s.liveSelections()
		if selections = append(selections, outside...); len(unread) > 0 {
			outcome, message = engine.Lossy, message+"; the cluster's "+strings.Join(unread, ", ")+" objects could not be listed, and may select by those"
		}
	}
	if obstacle = s.selectsOtherwise(selections, selector, meant, final); obstacle != "" || !selector.Matches(final) || outcome == engine.Lossy && s.runs(replaceImmutableName, s.o) {
		return false, obstacle
	}
	s.edit(object.FieldPath("spec", "selector"), live)
	for _, key := range keys {
		s.edit(object.FieldPath("spec", "template", "metadata", "labels", key), tree.String(carried[key]))
	}
	s.tell(immutableFieldName, outcome, message)
	return true, ""
}

// keepClaimLabels is for a StatefulSet. The labels reach only PVCs that are yet to be made.
func (s *subject) keepClaimLabels() bool {
	const metadata = "spec.volumeClaimTemplates[].metadata"
	live, templates := s.live.Root.All(metadata), s.sent().All(metadata)
	sameName := func(a, b *tree.Node) bool { return a.Get("name").Text() == b.Get("name").Text() }
	sameLabels := func(a, b *tree.Node) bool {
		return maps.Equal(object.Labels(a.Get("labels")), object.Labels(b.Get("labels")))
	}
	if !slices.EqualFunc(templates, live, sameName) || slices.EqualFunc(templates, live, sameLabels) {
		return false
	}
	for i := range templates {
		if !sameLabels(templates[i], live[i]) {
			s.edit(fieldpath.MakePathOrDie("spec", "volumeClaimTemplates", i, "metadata", "labels"), live[i].Get("labels"))
		}
	}
	s.tell(immutableFieldName, engine.Fixed, "kept the live labels of its claim templates, which cannot change")
	return true
}

const byForce = "run this once with --force (Helm 4: --force-replace), or "

// cannotChange is for a change that no kept value gets past the server. Whether the fault is the
// object's or only the change's shows in whether the server would take the object as new.
func (s *subject) cannotChange(rejection *cluster.Rejection, obstacle string) resolution {
	asNew := s.tryAsNew()
	switch {
	case isMalformed(asNew):
		s.refuse(asNew)
		return decided
	case s.pending.definesKind(s.o), rejection.Says(alreadyAllocated),
		asNew != nil && !rejection.Says("immutable", "forbidden", "not change", "cannot change", cannotPatch):
		return notMine
	}
	fault := strings.Join(s.describe(s.withFieldsNamed(rejection)), "; ")
	if obstacle != "" {
		fault += "; " + obstacle
	}
	fix := s.replace(fault, asNew)
	if fix == "" {
		return decided
	}
	if s.Method == action.Patch {
		if _, byPut := s.tryPut(s.unrepaired()); byPut == nil { // then no field is fixed: the patch has merged two lists badly
			fix = byForce + fix
		}
	}
	s.stopUnlessLifted(immutableFieldName, fault+"; "+fix)
	return decided
}

// withFieldsNamed finds the fields behind a StatefulSet's rejection, which lists only those that may change.
func (s *subject) withFieldsNamed(rejection *cluster.Rejection) *cluster.Rejection {
	if !s.o.Is("StatefulSet") || rejection.Details == nil {
		return rejection
	}
	named := (*metav1.Status)(rejection).DeepCopy()
	for i, cause := range named.Details.Causes {
		var changed []string
		for key, value := range s.live.Root.Get("spec").Fields() {
			updated, old := s.sent().Get("spec", key), s.stored().Get("spec", key)
			if !strings.Contains(cause.Message, "'"+key+"'") && !tree.Equal(updated, old) && (updated == nil || !object.States(updated, value) || old != nil) {
				changed = append(changed, "spec."+key)
			}
		}
		if s.sent().Get("spec", "volumeClaimTemplates").Len() > 0 && s.live.Root.Get("spec", "volumeClaimTemplates") == nil {
			changed = append(changed, "spec.volumeClaimTemplates")
		}
		if cause.Field == "spec" && len(changed) > 0 {
			named.Details.Causes[i].Field, named.Details.Causes[i].Message = strings.Join(changed, ", "), "field is immutable"
		}
	}
	return (*cluster.Rejection)(named)
}

// checkUnmerged has the server show what Helm's patch makes of the duplicates that an object keeps.
func (s *subject) checkUnmerged() {
	keys := s.Unmerged[s.o.ID]
	if len(keys) == 0 || s.live == nil {
		return
	}
	// After a dedupe, a dry run would not meet the object as Helm's patch will.
	if result, _ := s.tryPatch(s.sent()); result != nil && s.Deduped[s.o.ID] == nil && dedupe.Survive(keys, s.sent(), result.Root) {
		return
	}
	fault := "it repeats " + strings.Join(keys, ", ") + " in a way that cannot be merged, and Helm's patch would delete every copy, or leave the wrong value"
	if fix := s.replace(fault, s.tryAsNew()); fix != "" {
		s.stop(immutableFieldName)
		// This stops whichever rules are on, since a value would be lost.
		s.decision.Findings = []engine.Finding{s.o.Finding(immutableFieldName, engine.Unfixed, fault+"; "+byForce+fix).Stopping()}
	}
	s.decision.After = s.sent()
}
