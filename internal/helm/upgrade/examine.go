package upgrade

import (
	"errors"
	"net/http"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// examination is the work on one object: it asks the server, repairs what that
// refuses, and asks again.
type examination struct {
	*planner
	o *object
	// now is nil for an object that does not exist.
	now *live
	// goal is the object that Helm is to send, with the repairs so far.
	goal *tree.Node
	// unseen says that Helm's server-side apply will prune fields that a dry run
	// does not, since their owners change before then. cleared are some of those.
	unseen  bool
	cleared [][]string
	// obstacle says why the live selector could not be kept.
	obstacle string

	judgement
}

// judgement is what comes of an examination.
type judgement struct {
	verdicts    []verdict
	edits       []*Edit
	replacement *Replacement
	// setByHand are the fields that a handover must not give to Helm.
	setByHand []fieldpath.Path
	// doubt is a refusal that may not hold in the real run.
	doubt string
}

func (x *examination) tell(rule string, outcome engine.Outcome, message string, edit func(*tree.Node)) {
	x.verdicts = append(x.verdicts, verdict{object: x.o, rule: rule, outcome: outcome, message: message, edit: edit})
	if edit != nil {
		edit(x.goal)
	}
}

// stop gives the object up, and with it the repairs so far.
func (x *examination) stop(rule string, messages ...string) {
	x.judgement = judgement{}
	for _, message := range messages {
		if x.runs(rule, x.o) {
			x.verdicts = append(x.verdicts, verdict{object: x.o, rule: rule, outcome: engine.Unfixed, message: message, stops: true})
		}
	}
}

// stopUnlessMigrated is stop for a refusal that comes of the live object's state.
func (x *examination) stopUnlessMigrated(rule string, messages ...string) {
	if x.stop(rule, messages...); len(x.verdicts) > 0 && x.changes.runsPodFirst() {
		x.judgement = judgement{doubt: messages[0] + "; a hook runs first, and may see to that"}
	}
}

// examineAll judges each object of the next manifest, and each hook that is to run.
func (p *planner) examineAll() ([]judgement, error) {
	var all []judgement
	for _, o := range slices.Concat(p.after.inOrder, p.hooks) {
		x := &examination{planner: p, o: o, now: p.lives[o.ID]}
		examine := x.examine
		if o.events != nil {
			examine = x.examineHook
		}
		if err := examine(); err != nil && !errors.Is(err, errUnanswered) {
			return nil, err
		}
		if x.doubt != "" {
			x.doubt = o.String() + " could not be checked beforehand: " + x.doubt
		}
		all = append(all, x.judgement)
	}
	if len(p.open) > 0 {
		return nil, errUnanswered
	}
	return all, nil
}

func (x *examination) examine() error {
	if refusal := x.answers[x.o.question()].Refusal; refusal != nil {
		return x.refuse(refusal)
	}
	if x.now != nil && x.before.byID[x.o.ID] == nil && !x.adopts(x.now) {
		x.refuseOwnership()
		return nil
	}
	if x.Offline && x.unmerged[x.o.ID] == nil || !x.mayChange() {
		return nil
	}
	x.goal = x.asSent(x.o)
	if x.now == nil {
		return x.examineCreation()
	}
	if risks := x.unmerged[x.o.ID]; risks != nil {
		if safe, err := x.patchKeeps(risks); err != nil {
			return err
		} else if !safe {
			return x.replaceUnmerged(risks)
		}
	}
	if x.Method == Apply {
		x.unseen = x.migrates() || x.needsHandover(x.o, x.now)
		x.dropContainers()
	}
	// Each round ends the examination or repairs something, of which there is only so much.
	for {
		refusal, err := x.askUpdate()
		switch {
		case err != nil || refusal == nil:
			return err
		case isConflict(refusal):
			if !x.cede(refusal) {
				return nil
			}
		case refusal.Code != http.StatusUnprocessableEntity || !namesFields(refusal) && refusal.Message != cannotPatch:
			return x.refuse(refusal)
		case !x.clearLeftovers(refusal) && !x.keepLiveValues(refusal):
			return x.giveUp(refusal)
		}
	}
}

// mayChange is false where Helm would send nothing that the server could refuse.
func (x *examination) mayChange() bool {
	if x.now == nil || x.Method == Put || x.changes.has(x.o.ID) || x.unmerged[x.o.ID] != nil {
		return true
	}
	if x.Method == Apply && x.migrates() {
		return true
	}
	// Someone else may have changed it. A patch undoes that only in a built-in kind.
	return (x.Method == Apply || x.o.Group == "" && !x.o.is(kindCRD)) && (len(x.now.managers()) == 0 ||
		slices.ContainsFunc(x.now.managers(), func(entry *tree.Node) bool {
			return entry.Get("subresource").Text() != "status" && !isHelmsApply(entry) && (x.Method == Apply || !managedBy(helmManager)(entry))
		}))
}

// migrates reports whether Helm will first move its own fields over to server-side apply.
func (p *planner) migrates() bool { return p.Operation != Upgrade || !p.From.ServerSide() }

func (x *examination) askUpdate() (*metav1.Status, error) {
	switch x.Method {
	case Put:
		return x.askPut(x.o, x.goal, x.now)
	case Patch:
		return x.askPatch(x.o, x.goal, x.now)
	}
	verb := apply
	if x.ForceConflicts {
		verb = forcedApply
	}
	refusal, err := x.refusalOf(x.application(x.o, x.goal, verb))
	if err == nil && isConflict(refusal) && x.needsHandover(x.o, x.now) {
		if left, err := x.spareSetByHand(refusal); err != nil {
			return nil, err
		} else if left {
			return x.askUpdate()
		}
	}
	if err == nil && isConflict(refusal) && !x.conflictsWithOthers(refusal) {
		refusal, err = x.refusalOf(x.application(x.o, x.goal, forcedApply))
	}
	if err != nil || !x.unseen || !namesFields(refusal) || isConflict(refusal) {
		return refusal, err
	}
	// What is left of the old object may be the fault. A patch removes that, as the real run will.
	goal := x.goal.Clone()
	for _, path := range x.cleared {
		setNull(path)(goal)
	}
	if byPatch, err := x.askPatch(x.o, goal, x.now); err != nil || byPatch == nil || namesFields(byPatch) {
		return byPatch, err
	}
	return refusal, nil
}

func (x *examination) examineCreation() error {
	refusal, err := x.refusalOf(x.creation(x.o, x.goal))
	if err != nil || refusal == nil {
		return err
	}
	return x.refuse(refusal)
}

// refuseOwnership is sure whatever hooks there are: Helm looks before it runs them.
func (x *examination) refuseOwnership() {
	whose := "no release's"
	if name, namespace := x.now.release(); name != "" {
		whose = "marked as that of release " + name + " in namespace " + namespace
	}
	x.stop(liverules.OwnershipName, "it exists, and is "+whose+", so Helm would refuse it for invalid ownership metadata; "+
		"pass --take-ownership to let this release take it over, or delete it, or leave it out in the chart's values")
}
