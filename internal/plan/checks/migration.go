package checks

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
)

// migration changes only who manages an object's fields, so it rolls no pod.
type migration struct {
	verb, past, what string
	change           func([]object.Manager) []object.Manager
}

func (s *subject) migrate(verb, past, what string, change func([]object.Manager) []object.Manager) {
	if !slices.ContainsFunc(s.migrations, func(m migration) bool { return m.what == what }) {
		s.migrations = append(s.migrations, migration{verb, past, what, change})
	}
}

// releasing takes a field, and all below it, from some managers.
func releasing(path fieldpath.Path, from func(object.Manager) bool) func([]object.Manager) []object.Manager {
	return func(managers []object.Manager) []object.Manager {
		for i, manager := range managers {
			if from(manager) {
				managers[i] = manager.Without(path)
			}
		}
		return managers
	}
}

// planMigrations makes one write of all of an object's migrations.
func (s *subject) planMigrations() {
	if s.live == nil {
		return
	}
	relied, optional := []fieldpath.Path{change.ManagedFields()}, len(s.migrations) == 0 && !s.metMadeUpManager
	if s.needsMigration() {
		relied = append(relied, s.migrateToHelm()...)
	}
	if len(s.migrations) == 0 {
		return
	}
	current, first := s.current(), s.migrations[0]
	op := change.Op{Rule: FieldConflictName, Ref: s.o.Ref, Verb: first.verb, Past: first.past, What: first.what, Optional: optional}
	managers := current.Managers()
	for i, m := range s.migrations {
		if managers = m.change(managers); i > 0 {
			op.What += ", and " + m.verb + " " + m.what
		}
	}
	op.Request = new(request(cluster.MergePatch, s.o.Located(), object.ManagersPatch(managers)))
	op.Requires = []change.Precondition{change.Unchanged(s.o.Located(), current, relied...)}
	if rejection := s.Cluster.Read(*op.Request).Rejection; optional && rejection != nil && !s.offline() {
		s.decision.Inconclusive = "a later upgrade may meet a conflict, since chartshim cannot " + op.String() + ": " + s.describe(rejection)[0]
		return
	}
	s.decision.Ops = append(s.decision.Ops, op)
}

// needsMigration reports whether Helm's server-side apply would meet the manager that a server makes up,
// now or in a later upgrade. That gets every field of an object whose field sets are lost: they were of
// an API that is gone, or it held duplicates.
func (s *subject) needsMigration() bool {
	managers := s.live.Managers()
	return s.Method == action.Apply && s.Stored.Get(s.o.ID) != nil &&
		(slices.ContainsFunc(managers, object.Manager.IsMadeUp) || !slices.ContainsFunc(s.usable(managers), object.Manager.IsHelm))
}

func (s *subject) usable(managers []object.Manager) []object.Manager {
	return slices.DeleteFunc(slices.Clone(managers), func(m object.Manager) bool {
		return m.IsMadeUp() || !s.Target.Serves(m.Entry.Get("apiVersion").Text(), s.o.Kind)
	})
}

// spareSetByHand keeps from Helm each field that the chart has not changed, and whose
// live value is another. It reports whether there was any.
func (s *subject) spareSetByHand(rejection *cluster.Rejection) (spared bool) {
	s.metMadeUpManager = true
	if !s.runs(FieldConflictName, s.o) {
		return false
	}
	// The live object names no manager's fields, but the result of an apply does.
	result, _ := s.Cluster.Result(application(cluster.ForcedApply, s.o.Located(), s.sent()))
	if result == nil {
		return false
	}
	state := s.live.Root
	if deduped := s.Deduped[s.o.ID]; deduped != nil {
		state = deduped.After
	}
	for _, c := range s.conflicts(rejection) {
		if c.path = pathOf(c.field, result.Managers(), object.Manager.IsHelmsApply); c.manager != object.BeforeFirstApply || c.path == nil {
			continue
		}
		_, stated := object.NodeAt(s.sent(), c.path)
		_, value := object.NodeAt(state, c.path)
		// The server's own form of the chart's value, as 1 for 1000m.
		_, applied := object.NodeAt(result.Root, c.path)
		mayBeOfAFailedUpgrade := slices.ContainsFunc(s.Applied, func(manifest object.Set) bool {
			_, written := object.NodeAt(manifest.RootOf(s.o.ID), c.path)
			return written != nil && !tree.Equal(written, stated)
		})
		if stated == nil || value == nil || tree.Equal(applied, value) || mayBeOfAFailedUpgrade || !s.chartKeeps(c, stated) {
			continue
		}
		s.setByHand, spared = append(s.setByHand, c.path), true
		s.cede(c, "kept the live value of "+c.field+", which someone has set otherwise, since the chart has not changed it")
	}
	return spared
}

// migrateToHelm gives Helm the fields that its stored manifest states, and no others: it would prune those.
// The ones that were set by hand get a manager too, or the next upgrade would overwrite them unseen.
// It returns the fields that Helm gains, which nobody may change meanwhile.
func (s *subject) migrateToHelm() (gained []fieldpath.Path) {
	helm, found := s.helmsFields()
	if !found && len(s.setByHand) == 0 && !slices.ContainsFunc(s.live.Managers(), object.Manager.IsMadeUp) {
		return nil
	}
	s.migrations = slices.Insert(s.migrations, 0, migration{
		verb: "make", past: "made", what: "Helm the field manager of the live " + s.o.String() + " for server-side apply, which changes no value",
		change: func(managers []object.Manager) []object.Manager {
			if managers = s.usable(managers); found && !slices.ContainsFunc(managers, object.Manager.IsHelmsApply) {
				managers = append(managers, helm.Without(s.setByHand...))
			}
			if len(s.setByHand) > 0 {
				managers = append(managers, object.Manager{Entry: tree.Map(
					tree.F("manager", tree.String(object.OwnManager)), tree.F("operation", tree.String("Update")),
					tree.F("apiVersion", tree.String(s.o.Ref.APIVersion)), tree.F("fieldsType", tree.String("FieldsV1")),
				)}.WithFields(fieldpath.NewSet(s.setByHand...)))
			}
			return managers
		},
	})
	if !found {
		return nil
	}
	for path := range helm.Fields().Leaves().All() {
		// The keys of an empty map are for others to set.
		if _, stated := object.NodeAt(s.stored(), path); stated == nil || !stated.IsNull() && (!stated.IsMap() || stated.Len() > 0) {
			gained = append(gained, path.Copy())
		}
	}
	return gained
}

// helmsFields has the server work out, in a dry run, which fields the stored manifest states.
func (s *subject) helmsFields() (object.Manager, bool) {
	managers, stored := s.live.Managers(), s.Stored.Get(s.o.ID)
	trials := []cluster.Request{request(cluster.ForcedApply, stored.Located(), stored.Whole()), request(cluster.ForcedApply, s.o.Located(), s.o.Whole())}
	if s.Deduped[s.o.ID] != nil { // before 1.29, no apply gets past a live object's duplicates
		absent, root := s.o.Located(), stored.Whole().Clone()
		absent.Name = "chartshim-dry-run"
		root.Get("metadata").Set("name", tree.String(absent.Name))
		trials = append(trials, request(cluster.ForcedApply, absent, root))
	}
	if slices.ContainsFunc(s.usable(managers), object.Manager.IsHelm) {
		trials = nil
	}
	for _, trial := range trials {
		if result, _ := s.Cluster.Result(trial); result != nil {
			if i := slices.IndexFunc(result.Managers(), object.Manager.IsHelmsApply); i >= 0 {
				return result.Managers()[i], true
			}
		}
	}
	// A server cannot even try an apply where the manager's version has a field that the object has lost.
	if i := slices.IndexFunc(managers, object.Manager.IsHelmsApply); i >= 0 && !slices.ContainsFunc(s.usable(managers), object.Manager.IsHelmsApply) {
		moved := managers[i].Entry.Clone()
		moved.Set("apiVersion", tree.String(s.o.Ref.APIVersion))
		return object.Manager{Entry: moved}, true
	}
	return object.Manager{}, false
}
