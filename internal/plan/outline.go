package plan

import (
	"slices"

	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/change"
	"github.com/chartshim/chartshim/internal/report"
)

// Outline returns what a run that succeeds changes, with one entry for each object, and with the fields that change if asked.
func (p *Plan) Outline(withFields bool) []report.Change {
	var secrets []*tree.Node
	for _, c := range p.Changes {
		if c.Is("Secret") && c.Before != nil {
			secrets = append(secrets, c.Before.Root)
		}
	}
	secrets = append(secrets, p.secrets...)
	outline, seen := []report.Change{}, map[object.ID]bool{}
	// Helm's own change of an object comes first, and beats that of a hook with its name.
	for _, c := range p.Changes {
		if c.OnFailure != "" || c.Incidental || seen[c.ID] && c.Name != "" {
			continue
		}
		seen[c.ID] = true
		entry := report.Change{Action: string(c.Action), Ref: c.Located(), By: string(c.By), RestartsPods: c.RestartsPods}
		if c.ClusterScoped {
			entry.Namespace = ""
		}
		if withFields && c.Before != nil && c.After != nil && c.By != change.Hook {
			entry.Fields = changedFields(c, slices.Concat(secrets, envOf(c)))
		}
		outline = append(outline, entry)
	}
	report.SortChanges(outline)
	return outline
}
