package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func fieldConflict() check {
	return check{
		Rule: engine.Rule{
			Name:    FieldConflictName,
			Summary: "Lets another field manager keep a field that the chart did not change",
			Doc: "Server-side apply refuses to change a field that another manager has set, such as `replicas` or a `caBundle`. If the chart " +
				"has not changed it, this rule takes it out of Helm's request, as `lossy`. The release's record keeps the chart's value.\n\n" +
				"The run stops if the chart changes the field, or if a person set it with kubectl, other than by scaling. `--force-conflicts` " +
				"applies the chart's value.\n\n" +
				"If the chart removes a container in which another manager owns a field, the rule removes all of it, as Helm 3 would. That is " +
				"`lossy` too.",
			Link: "https://kubernetes.io/docs/reference/using-api/server-side-apply/#conflicts",
		},
		resource: func(s *subject) {
			if s.live != nil && s.Method == action.Apply {
				s.prunesUnseen = s.migrates() || s.needsMigration()
				s.dropContainers()
			}
		},
		rejected: func(s *subject, rejection *cluster.Rejection) resolution {
			if !rejection.IsFieldConflict() || s.live == nil {
				return notMine
			}
			return s.resolveConflicts(rejection)
		},
		accepted: (*subject).planMigrations,
	}
}

// conflict is a field that the chart states, and that another manager has set otherwise.
type conflict struct {
	field, manager string
	// path is nil where no manager's set has the field.
	path fieldpath.Path
}

func (s *subject) conflicts(rejection *cluster.Rejection) []conflict {
	var found []conflict
	for _, cause := range rejection.Causes() {
		_, rest, _ := strings.Cut(cause.Message, `"`)
		quoted, _ := strconv.QuotedPrefix(`"` + rest)
		manager, _ := strconv.Unquote(quoted) // empty where the message names none
		path := pathOf(cause.Field, s.live.Managers(), func(m object.Manager) bool { return m.Name() == manager })
		found = append(found, conflict{field: cause.Field, manager: manager, path: path})
	}
	return found
}

// pathOf finds a field, as a server's message spells it, in the sets of some managers. It may be nil.
func pathOf(field string, managers []object.Manager, isAmong func(object.Manager) bool) (found fieldpath.Path) {
	for _, manager := range managers {
		if isAmong(manager) {
			for path := range manager.Fields().All() {
				if path.String() == field {
					found = path.Copy()
				}
			}
		}
	}
	return found
}

// conflictsOnlyWithHelm reports whether each conflict is with Helm's own earlier writes,
// which become the apply's before it is sent.
func (s *subject) conflictsOnlyWithHelm(rejection *cluster.Rejection) bool {
	only := true
	for _, c := range s.conflicts(rejection) {
		switch {
		case c.manager == object.BeforeFirstApply && s.needsMigration(), c.manager == object.HelmManager && s.migrates():
		case c.manager == object.HelmManager && c.path != nil:
			s.migrate("hand", "handed", "the field "+c.field+" of the live "+s.o.String()+" to Helm, for server-side apply",
				releasing(c.path, func(m object.Manager) bool { return m.IsHelm() && !m.Applied() }))
		default:
			only = false
		}
	}
	return only
}

// resolveConflicts leaves each field to its manager, or else stops.
func (s *subject) resolveConflicts(rejection *cluster.Rejection) resolution {
	var ceded []conflict
	var faults []string
	for _, c := range s.conflicts(rejection) {
		if c.manager == object.HelmManager || c.manager == object.BeforeFirstApply && s.needsMigration() {
			continue
		}
		_, stated := object.NodeAt(s.sent(), c.path)
		var why string
		switch {
		case c.path == nil || stated == nil || !s.chartKeeps(c, stated):
			why = "the chart changes it"
		case strings.HasPrefix(c.manager, "kubectl") && c.field != ".spec.replicas":
			why = "a person has set it otherwise than the chart"
		default:
			if !slices.ContainsFunc(ceded, func(other conflict) bool { return other.field == c.field }) {
				ceded = append(ceded, c)
			}
			continue
		}
		faults = append(faults, fmt.Sprintf("%s is owned by the manager %s, and %s; pass --force-conflicts to apply the chart's value, or set the live one %s",
			c.field, c.manager, why, inValues))
	}
	if len(faults) > 0 || len(ceded) == 0 || !s.runs(FieldConflictName, s.o) {
		s.stopUnlessLifted(FieldConflictName, faults...)
		return decided
	}
	for _, c := range ceded {
		s.cede(c, fmt.Sprintf("left %s to the manager %s, which has set it otherwise, since the chart has not changed it", c.field, c.manager))
	}
	return repaired
}

// cede takes a field out of what Helm's request holds, but not out of the stream.
func (s *subject) cede(c conflict, message string) {
	object.Omit(s.sent(), c.path)
	s.decision.Ceded = append(s.decision.Ceded, c.path)
	s.tell(FieldConflictName, engine.Lossy, message+"; --force-conflicts applies the chart's value")
}

// chartKeeps reports whether the chart says of a field what it said in the stored revision.
func (s *subject) chartKeeps(c conflict, stated *tree.Node) bool {
	old := s.Stored.Get(s.o.ID)
	if old == nil {
		return false
	}
	if _, before := object.NodeAt(old.Whole(), c.path); before != nil {
		return tree.Equal(before, stated)
	}
	ceded, wasCeded := cededFields(old)[c.field]
	return wasCeded && ceded.Digest == cededDigest(s.o.ID, c.field, stated)
}

// dropContainers takes a container that the chart drops from its other managers, so that Helm prunes all of it.
func (s *subject) dropContainers() {
	specPath := pods.SpecPath(s.o.GroupKind())
	if specPath == nil || !s.runs(FieldConflictName, s.o) {
		return
	}
	for _, list := range pods.ContainerLists {
		keys := append(slices.Clone(specPath), list)
		for _, container := range s.stored().Get(keys...).Items() {
			name := container.Get("name").Text()
			path := append(object.FieldPath(keys...), fieldpath.PathElement{Key: fieldpath.KeyByFields("name", name)})
			if _, stays := object.NodeAt(s.o.Root, path); stays != nil {
				continue
			}
			managers := s.live.Managers()
			if i := slices.IndexFunc(managers, func(m object.Manager) bool { return m.IsOther() && m.Owns(path) }); i >= 0 {
				s.prunesUnseen = true
				s.migrate("take", "took", "the container "+name+" of the live "+s.o.String()+" from its other managers", releasing(path, object.Manager.IsOther))
				s.tell(FieldConflictName, engine.Lossy, fmt.Sprintf("the chart drops the container %s, which is removed whole, with what the manager %s set in it", name, managers[i].Name()))
			}
		}
	}
}
