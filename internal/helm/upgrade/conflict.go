package upgrade

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// conflict is a field that the chart states, and that another manager has set otherwise.
type conflict struct {
	field, manager string
	// path is nil where no manager's set has the field.
	path fieldpath.Path
}

func (x *examination) conflicts(refusal *metav1.Status) []conflict {
	var found []conflict
	for _, cause := range causesOf(refusal) {
		_, rest, _ := strings.Cut(cause.Message, `"`)
		quoted, _ := strconv.QuotedPrefix(`"` + rest)
		manager, _ := strconv.Unquote(quoted) // empty where the message names none
		found = append(found, conflict{field: cause.Field, manager: manager, path: pathOf(cause.Field, x.now.managers(), managedBy(manager))})
	}
	return found
}

// pathOf finds a field, as a server's message spells it, in the sets of some managers. It may be nil.
func pathOf(field string, managers []*tree.Node, isAmong func(entry *tree.Node) bool) (found fieldpath.Path) {
	for _, entry := range managers {
		if isAmong(entry) {
			for path := range fieldSet(entry).All() {
				if path.String() == field {
					found = path.Copy()
				}
			}
		}
	}
	return found
}

// conflictsWithOthers is false where each conflict is with Helm's own earlier writes,
// which become the apply's before it is sent.
func (x *examination) conflictsWithOthers(refusal *metav1.Status) (others bool) {
	for _, c := range x.conflicts(refusal) {
		switch {
		case c.manager == beforeFirstApply && x.needsHandover(x.o, x.now), c.manager == helmManager && x.migrates():
		case c.manager == helmManager && c.path != nil:
			what := "the field " + c.field + " of the live " + x.o.String() + " to Helm, for server-side apply"
			if !slices.ContainsFunc(x.edits, func(e *Edit) bool { return e.what == what }) {
				x.edits = append(x.edits, managersEdit(x.o, "hand", "handed", what, releasing(c.path, func(entry *tree.Node) bool {
					return managedBy(helmManager)(entry) && !isHelmsApply(entry)
				})))
			}
		default:
			others = true
		}
	}
	return others
}

// cede leaves each field of a conflict to its manager, or else stops. It reports which.
func (x *examination) cede(refusal *metav1.Status) bool {
	var ceded []conflict
	var faults []string
	for _, c := range x.conflicts(refusal) {
		if c.manager == helmManager || c.manager == beforeFirstApply && x.needsHandover(x.o, x.now) {
			continue
		}
		_, stated := nodeAt(x.goal, c.path)
		var why string
		switch {
		case c.path == nil || stated == nil || !x.chartKeeps(c, stated):
			why = "the chart changes it"
		case strings.HasPrefix(c.manager, "kubectl") && c.field != ".spec.replicas":
			why = "a person has set it otherwise than the chart"
		default:
			if !slices.ContainsFunc(ceded, func(other conflict) bool { return other.field == c.field }) {
				ceded = append(ceded, c)
			}
			continue
		}
		faults = append(faults, fmt.Sprintf("%s is owned by the manager %s, and %s; pass --force-conflicts to put the chart's value in force, or set the live one in the chart's values",
			c.field, c.manager, why))
	}
	if len(faults) > 0 || len(ceded) == 0 || !x.runs(liverules.FieldConflictName, x.o) {
		x.stopUnlessMigrated(liverules.FieldConflictName, faults...)
		return false
	}
	for _, c := range ceded {
		x.leave(c, fmt.Sprintf("left %s to the manager %s, which has set it otherwise, since the chart has not changed it", c.field, c.manager))
	}
	return true
}

// dropContainers takes a container that the chart drops from its other managers, so that Helm prunes all of it.
func (x *examination) dropContainers() {
	specPath := pods.SpecPath(x.o.groupKind())
	if specPath == nil || !x.runs(liverules.FieldConflictName, x.o) {
		return
	}
	isOther := func(entry *tree.Node) bool {
		return !managedBy(helmManager)(entry) && !managedBy(beforeFirstApply)(entry)
	}
	for _, list := range pods.ContainerLists {
		keys := append(slices.Clone(specPath), list)
		for _, container := range x.before.rootOf(x.o.ID).Get(keys...).Items() {
			name := container.Get("name").Text()
			path := append(fieldPath(keys...), fieldpath.PathElement{Key: fieldpath.KeyByFields("name", name)})
			i := slices.IndexFunc(x.now.managers(), func(entry *tree.Node) bool { return isOther(entry) && ownsAt(entry, path) })
			if _, stays := nodeAt(x.goal, path); stays != nil || i < 0 {
				continue
			}
			x.unseen = true
			x.edits = append(x.edits, managersEdit(x.o, "take", "took", "the container "+name+" of the live "+x.o.String()+" from its other managers", releasing(path, isOther)))
			x.tell(liverules.FieldConflictName, engine.Lossy, fmt.Sprintf("the chart drops the container %s, which is removed whole, with what the manager %s set in it",
				name, x.now.managers()[i].Get("manager").Text()), nil)
		}
	}
}
