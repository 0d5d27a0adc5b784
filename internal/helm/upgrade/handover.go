package upgrade

import (
	"slices"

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

// planHandover gives Helm the fields that its stored manifest states, and no others:
// it would prune those. The server works out which they are, in a dry run.
func (p *planner) planHandover(o *object, now *live) (*Edit, error) {
	var applied *tree.Node
	for _, stated := range []*object{p.before.byID[o.ID], o} {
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
	if applied == nil && !slices.ContainsFunc(now.managers(), managedBy(beforeFirstApply)) {
		return nil, nil
	}
	repairer := p.Repairer
	return managersEdit(o, "hand", "handed", "the fields of the live "+o.String()+" to Helm, for server-side apply", func(now *live) []*tree.Node {
		managers := repairer.usableManagers(o, now)
		if applied != nil && !slices.ContainsFunc(managers, isHelmsApply) {
			managers = append(managers, applied)
		}
		return managers
	}), nil
}
