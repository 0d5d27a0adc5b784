package live

import "github.com/chartshim/chartshim/internal/engine"

// The names of the rules for a chart's crds/.
const (
	ChartCRDsName  = "chart-crds"
	UpdateCRDsName = "update-crds"
)

// ChartCRDs looks after what Helm leaves undone of crds/.
func ChartCRDs(argoCD bool) engine.Rule {
	rule := engine.Rule{
		Name:    ChartCRDsName,
		Summary: "Creates a chart's new CRDs on an upgrade, and reports outdated ones",
		Doc: "Helm reads a chart's `crds/` folder only on an install. After an upgrade the cluster still has the old CRD, and silently " +
			"drops any field that is new. This rule [compares each of the chart's CRDs with the " +
			"cluster's](custom-resources.md#a-charts-crds-on-an-upgrade) before Helm runs. To update an outdated one, enable " +
			"`update-crds`.\n\n" +
			"Argo CD applies `crds/` itself, but its client-side apply copies each object into an annotation, which holds at most 256 " +
			"KiB. Under Argo CD, this rule gives a larger CRD the sync option `ServerSideApply=true`.",
		Link:  "https://github.com/helm/helm/issues/31027",
		Needs: engine.Needs{Cluster: true, Chart: true},
	}
	if argoCD {
		rule.Each, rule.Needs.CRDBodies = syncLargeCRD, true
	}
	return rule
}

// UpdateCRDs applies crds/ to CRDs that exist.
func UpdateCRDs() engine.Rule {
	return engine.Rule{
		Name:    UpdateCRDsName,
		Summary: "Updates the cluster's CRDs from the chart's crds/ folder, if nothing would be lost",
		Doc: "Before Helm runs, this rule applies each CRD in `crds/` that differs from the cluster's, if [the update is " +
			"safe](custom-resources.md#updating-a-crd). It is off by default, because the whole cluster shares a CRD, and a rollback " +
			"does not undo the update.",
		Link:  "https://helm.sh/docs/chart_best_practices/custom_resource_definitions/",
		OptIn: true,
		Needs: needsCluster,
	}
}
