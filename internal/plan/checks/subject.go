package checks

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// Decision is what the checks make of one object of the next manifest, or of a hook.
type Decision struct {
	*object.Object
	Findings []engine.Finding
	// Inconclusive is a rejection that may not hold in the real run.
	Inconclusive string
	Edits        []change.Edit
	Ops          []change.Op
	Ceded        []fieldpath.Path

	// After is the object as the server would store it, or else as Helm sends it. It is nil where Helm changes nothing.
	After *tree.Node
}

// Replaces reports whether the object is deleted, for Helm to make anew.
func (d Decision) Replaces() bool {
	return slices.ContainsFunc(d.Ops, func(op change.Op) bool { return op.Replacement != nil })
}

// subject is the work on one object: it has the server try what Helm will send, repairs what that rejects, and tries again.
type subject struct {
	*Run
	o *object.Object
	// live is nil for an object that does not exist.
	live *object.Live
	// goal is what Helm is to send, with the repairs so far.
	goal *tree.Node

	decision Decision
	// done says that no further step is to run.
	done bool
	// migrations change who manages the object's fields, in this order.
	migrations []migration
	// prunesUnseen says that Helm's server-side apply will prune fields that a dry run does not, since
	// their managers change before then. cleared are some of those.
	prunesUnseen bool
	cleared      []fieldpath.Path
	// setByHand are the fields that a migration must not give to Helm.
	setByHand []fieldpath.Path
	// unpatchable leads to a list that an op has to repair before Helm can patch it.
	unpatchable []string
	// metMadeUpManager says that Helm's apply would fail without a migration.
	metMadeUpManager bool
}

// CheckObjects decides on each resource of Next, in order, and then on each of Hooks.
func (r *Run) CheckObjects() []Decision {
	r.pending = r.findPending()
	checks := all()
	return snapshot.Map(slices.Concat(r.Next.Resources, r.Hooks), func(o *object.Object) Decision {
		s := &subject{Run: r, o: o}
		if o.Events != nil {
			s.each(checks, func(c check) func(*subject) { return c.hook })
		} else {
			s.checkResource(checks)
		}
		s.decision.Object = o
		return s.decision
	})
}

func (s *subject) checkResource(checks []check) {
	var failure *cluster.Rejection
	if s.live, failure = s.Cluster.Get(s.o.Located()); failure != nil {
		s.unreadable(failure)
		return
	}
	if s.each(checks, func(c check) func(*subject) { return c.resource }); s.done {
		return
	}
	if s.mayChange() {
		s.tryUntilAccepted(checks)
	}
	s.each(checks, func(c check) func(*subject) { return c.accepted })
}

func (s *subject) each(checks []check, step func(check) func(*subject)) {
	for _, c := range checks {
		if run := step(c); run != nil && !s.done {
			run(s)
		}
	}
}

// tryUntilAccepted ends, since each round but the last repairs something, of which there is only so much.
func (s *subject) tryUntilAccepted(checks []check) {
	defer func() {
		if s.done || s.offline() {
			s.decision.After = s.sent()
		}
	}()
	for !s.done && !s.offline() {
		result, rejection := s.dryRun()
		if rejection == nil {
			s.decision.After = s.outcomeOf(result)
			return
		}
		resolved := notMine
		for i := 0; resolved == notMine; i++ { // server-refusal takes all that is left
			if checks[i].rejected != nil {
				resolved = checks[i].rejected(s, rejection)
			}
		}
		s.done = resolved == decided
	}
}

// outcomeOf returns Decision.After for a dry run that went through. result is nil for a kind that is not served yet.
func (s *subject) outcomeOf(result *object.Live) *tree.Node {
	if result == nil {
		return s.sent()
	}
	if old := s.prunedFrom(); old != nil && !s.o.SameAs(old) {
		if patched, _ := s.tryPatchFrom(old.Whole(), s.goalLessCleared()); patched != nil { // which removes what the real apply will
			result = patched
		}
	}
	if s.live != nil && (result == s.live || tree.Equal(result.Content(), s.live.Content())) {
		return nil
	}
	return result.Root
}

// prunedFrom is the object as Helm last wrote it, if prunesUnseen. One that was kept is only in an earlier revision.
func (s *subject) prunedFrom() *object.Object {
	if !s.prunesUnseen {
		return nil
	}
	if old := s.Stored.Get(s.o.ID); old != nil {
		return old
	}
	for _, revision := range slices.Backward(s.Revisions()) {
		if old := s.ParseText(revision.Manifest).Get(s.o.ID); old != nil {
			return old
		}
	}
	return nil
}

// mayChange is false where Helm would send nothing new.
func (s *subject) mayChange() bool {
	if s.live == nil || s.Method == action.Put || s.pending.has(s.o.ID) || len(s.Applied) > 1 || s.Method == action.Apply && s.migrates() {
		return true
	}
	// Someone else may have changed it, or have removed a field, which leaves no manager. A patch undoes that only in a built-in kind.
	applies, managers := s.Method == action.Apply, s.live.Managers()
	return !s.offline() && (applies || s.o.Group == "" && !s.o.Is(object.CRD)) && (len(managers) == 0 || !object.States(s.o.Root, s.live.Root) ||
		slices.ContainsFunc(managers, func(m object.Manager) bool {
			return m.Subresource() != "status" && !m.IsHelmsApply() && (applies || !m.IsHelm())
		}))
}

// unreadable is for an object of which it is not known whether it exists.
func (s *subject) unreadable(failure *cluster.Rejection) {
	switch {
	case !failure.IsPassing(): // Helm has to read it too
		s.refuse(failure)
	case s.o.Is(object.CRD) && s.Stored.Get(s.o.ID) != nil && !s.o.Kept():
		s.stop(DataLossName, "it could not be read, so it is not known whether this run would cost its objects anything: "+failure.String()+"; run the command again")
	default:
		s.NotRead(s.o.String(), failure.String())
	}
}

// stored is the object in the manifest that Helm compares against, or nil.
func (s *subject) stored() *tree.Node { return s.Stored.RootOf(s.o.ID) }

// current is the live object as Helm will find it.
func (s *subject) current() *object.Live {
	if deduped := s.Deduped[s.o.ID]; deduped != nil {
		return deduped.Result
	}
	return s.live
}

func (s *subject) tell(rule string, outcome engine.Outcome, message string) {
	s.decision.Findings = append(s.decision.Findings, s.o.Finding(rule, outcome, message))
}

// edit changes a field in the stream. A nil value removes it.
func (s *subject) edit(path fieldpath.Path, value *tree.Node) {
	edit := change.Edit{ID: s.o.ID, Path: path, Value: value}
	edit.Apply(s.sent())
	s.decision.Edits = append(s.decision.Edits, edit)
}

// startOver gives up the repairs so far.
func (s *subject) startOver() {
	s.decision, s.goal, s.migrations, s.setByHand, s.unpatchable = Decision{}, nil, nil, nil, nil
}

// stop gives the object up, and with it the repairs so far.
func (s *subject) stop(rule string, messages ...string) {
	s.startOver()
	s.done = true
	for _, message := range messages {
		if s.Operation == action.Rollback && strings.Contains(message, inValues) {
			message += "; a rollback takes no values, so to change them, upgrade to the old chart instead"
		}
		if s.runs(rule, s.o) {
			s.decision.Findings = append(s.decision.Findings, s.o.Finding(rule, engine.Unfixed, message).Stopping())
		}
	}
}

// inValues is how a message names a fix that needs the chart to be rendered.
const inValues = "in the chart's values"

// giveUpUnsure is stop for a rejection that the real run may not meet.
func (s *subject) giveUpUnsure(rule, reason string) {
	if s.stop(rule); s.runs(rule, s.o) {
		s.decision.Inconclusive = s.o.String() + " could not be checked beforehand: " + reason
	}
}

// stopUnlessLifted is stop for a rejection that comes of the live object's state.
func (s *subject) stopUnlessLifted(rule string, messages ...string) {
	if len(messages) > 0 && s.hookMayWrite(s.o.Located()) {
		s.giveUpUnsure(rule, messages[0]+"; a hook runs first, and may see to that")
	} else {
		s.stop(rule, messages...)
	}
}
