package checks

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/suggest"
)

func updateCRDs() check {
	return check{Rule: engine.Rule{
		Name:    updateCRDsName,
		Summary: "Updates the cluster's CRDs from the chart's crds/ directory",
		Doc: "The rule makes only [a safe update](custom-resources.md#updating-a-crd). It is off by default, because the whole cluster " +
			"shares a CRD, and a rollback does not undo the update.",
		Link:  "https://helm.sh/docs/chart_best_practices/custom_resource_definitions/",
		OptIn: true,
	}}
}

// planUpdate applies the chart's CRD over the cluster's. overwrites says that Helm would do so next.
func (p *crdPlanner) planUpdate(c chartCRD, overwrites bool) {
	u := p.tryUpdate(c, cluster.ForcedApply, false)
	switch {
	case u.loss.unread != "" && p.runs(DataLossName, c.Object):
		p.Tell(c.Finding(DataLossName, engine.Unfixed, "it is not updated, since "+u.obstacle+"; run the command again, or have that read allowed").Stopping())
		if overwrites {
			p.Withheld = append(p.Withheld, c.Name)
		}
	case u.obstacle != "" && overwrites:
		p.withhold(c, u.obstacle)
	case u.obstacle != "":
		p.leaveOutdated(c, updateCRDsName, "it differs from the cluster's, and is not updated, since "+u.obstacle, seeToIt)
	default:
		message := "updated it from the chart, which Helm does not"
		if added := c.definition.Added(c.served); len(added) > 0 {
			message += ", so that it has " + suggest.Some(added, ", ")
		}
		p.apply(c, u, updateCRDsName, "update", "updated")
		p.tell(c, updateCRDsName, engine.Fixed, message)
	}
}
