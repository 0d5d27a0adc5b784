// Package migrate moves an Argo CD Application to the plugin: it works out the source to commit,
// the repairs of the live objects, and an order of the two in which no sync loses a value.
package migrate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
	"github.com/chartshim/chartshim/internal/rules/syncoptions"
)

// Options say which Application to move.
type Options struct {
	// Name is looked for in each of Namespaces in turn, in the cluster Home.
	Name       string
	Namespaces []string
	Home       *snapshot.Snapshot
	// Reach connects to a destination, which is a cluster's name or URL, or empty for Home.
	// isOwn is false for that of another Application of the same ApplicationSet.
	Reach func(destination string, isOwn bool) (*Destination, error)
	Rules rules.Options
	Fix   bool
	// Note tells what is done or to do, and Warn what falls short.
	Note, Warn func(string)
}

// Destination is a cluster that an Application deploys to.
type Destination struct {
	Client   *cluster.Client
	Snapshot *snapshot.Snapshot
	Target   *capabilities.Target
}

// plan is a migration, as data.
type plan struct {
	*survey
	ops []change.Op
	// before is the source to commit as things are, or nil if none is safe. after is the one for when the ops are made.
	before, after []byte
	// refusal says why the ops must wait, and which step comes first.
	refusal string
	// next is the step that follows the ops.
	next string
}

func (o Options) plan() (*plan, error) {
	app, err := findApplication(o.Home, o.Name, o.Namespaces)
	if err != nil {
		return nil, err
	}
	source, err := app.convert()
	if err != nil {
		return nil, err
	}
	own, err := o.surveyAt(app, true)
	if err != nil {
		return nil, fmt.Errorf("the Application %s: %w", app.Name, err)
	}
	p := &plan{survey: own}
	p.obstacles, p.warnings = slices.Concat(source.obstacles, p.obstacles), slices.Concat(source.warnings, p.foreign, p.warnings)
	if err := p.planOps(o.Fix); err != nil {
		return nil, own.masked(err)
	}
	siblings, unknown := o.surveySiblings(app)
	p.warnings = append(p.warnings, unknown...)
	return p, own.masked(p.order(source, siblings, len(unknown) > 0))
}

func (o Options) surveyAt(app *application, isOwn bool) (*survey, error) {
	at, err := o.Reach(app.destination(), isOwn)
	if err != nil {
		return nil, err
	}
	return o.survey(app, at)
}

// surveySiblings returns those with a repair pending, and a warning for each that could not be read.
func (o Options) surveySiblings(app *application) (pending []*survey, unknown []string) {
	const so = ", so the ApplicationSet's source does not get dedupe-sync: none: "
	siblings, err := app.siblings(o.Home)
	if err != nil {
		return nil, []string{"the other Applications cannot be listed" + so + err.Error()}
	}
	for _, sibling := range siblings {
		if s, err := o.surveyAt(sibling, false); err != nil {
			unknown = append(unknown, "the Application "+sibling.Name+" was not checked"+so+err.Error())
		} else if s.isPending() {
			pending = append(pending, s)
		}
	}
	return pending, unknown
}

func (p *plan) planOps(fix bool) error {
	for _, r := range p.repairs {
		ops, err := r.ops(p.at)
		if _, isRejected := errors.AsType[rejectedError](err); isRejected && !fix { // a user who only reads may not even try a write
			p.warnings, err = append(p.warnings, p.masked(err).Error()), nil
		}
		if err != nil {
			return err
		}
		p.ops = append(p.ops, ops...)
	}
	return nil
}

// interimMode is the dedupe-sync for as long as a repair is pending.
func (p *plan) interimMode(merges bool) string {
	switch {
	case p.mode != native && (p.mode != duplicates.SyncNone || !merges):
		return p.mode // another would move fields to yet another manager
	case p.app.hasOption(syncoptions.ServerSideApply):
		return duplicates.SyncServerSide // it is synced so anyway, and needs no replace
	}
	return duplicates.SyncAuto
}

// order decides on the two sources, and whether the ops may come first.
func (p *plan) order(source *conversion, siblings []*survey, unknown bool) (err error) {
	all := append([]*survey{p.survey}, siblings...)
	interim := p.interimMode(slices.ContainsFunc(all, func(s *survey) bool {
		return len(s.obstacles)+len(s.foreign) > 0 || slices.ContainsFunc(s.repairs, (*repair).merges)
	}))
	waits := len(siblings)+len(p.obstacles)+len(p.foreign) > 0 || unknown
	final := duplicates.SyncNone
	if waits {
		final = interim
	}
	if p.after, err = source.text(final); err != nil {
		return err
	}
	if p.before = p.after; len(p.repairs) > 0 {
		if p.before, err = source.text(interim); err != nil {
			return err
		}
	}
	for _, s := range all {
		committed, err := s.outlook(interim)
		if err != nil {
			return err
		}
		if len(committed.lostBefore) == 0 {
			continue
		}
		p.warnings = append(p.warnings, "until the Application "+s.app.Name+" is repaired, no source is safe to commit: its sync would delete "+list(committed.lostBefore))
		if p.before = nil; s != p.survey {
			p.after = nil
		}
	}
	if len(source.obstacles) > 0 {
		interim = native
	}
	now, err := p.outlook(p.mode)
	if err != nil {
		return err
	}
	committed, err := p.outlook(interim)
	p.refusal, p.next = p.refuse(now, committed), p.nextStep(now, committed, siblings, waits)
	return err
}

// refuse takes the outlooks of the present source, and of the one that is printed while repairs are pending.
func (p *plan) refuse(now, committed outlook) string {
	harm := func(o outlook) string {
		return " would send the duplicates again after their merge, and " + list(o.lostAfter) + " would lose its value; first "
	}
	const again = ", then run this again with --fix"
	switch {
	case len(p.obstacles) > 0 && len(committed.lostAfter) > 0:
		return "the move cannot be finished yet, so the next sync" + harm(committed) + "see to the warnings above" + again
	case len(now.lostAfter) == 0:
		return ""
	case p.app.autoSyncs() && len(committed.lostAfter) == 0 && p.before != nil:
		return "auto-sync" + harm(now) + "commit the printed source or turn auto-sync off" + again
	case p.app.autoSyncs():
		return "auto-sync" + harm(now) + "turn auto-sync off" + again + ", commit the source that it prints, and turn auto-sync back on"
	case p.app.isSyncing():
		return "the sync that is running" + harm(now) + "let it end" + again
	}
	return ""
}

func (p *plan) nextStep(now, committed outlook, siblings []*survey, waits bool) string {
	step := "commit the printed source"
	if set := p.app.applicationSet(); set != "" {
		step += " to the template of the ApplicationSet " + set
	}
	var names []string
	for _, s := range siblings {
		names = append(names, s.app.Name)
	}
	replacesAgain := p.app.autoSyncs() && now.replaces ||
		p.app.selfHeals() && p.mode == duplicates.SyncAuto && slices.ContainsFunc(p.repairs, func(r *repair) bool { return r.replaced })
	switch {
	case len(names) > 0:
		step = "run this with --fix for the other Applications of its ApplicationSet, which share the source: " + list(names)
	case waits:
		step = "see to the warnings above, and run this again"
	case replacesAgain:
		step += ", and run this once more with --fix when that has synced, since auto-sync has objects replaced until then"
	case p.mode == duplicates.SyncNone:
		return ""
	}
	if len(now.lostAfter) > 0 || waits && len(committed.lostAfter) > 0 {
		step += ". Do not sync until the source has dedupe-sync: none, or the duplicates come back with their shadowed values"
	}
	return step
}
