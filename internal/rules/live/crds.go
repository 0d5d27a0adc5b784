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
		Doc: "Helm reads a chart's `crds/` folder only on an install. On an upgrade, this rule does the following:\n\n" +
			"- It creates each CRD that the cluster lacks, if the CRD is new in the chart or one of the chart's objects needs it.\n" +
			"- It reports a CRD that the cluster has in an older form, and names the fields that the server would drop.\n" +
			"- It marks a CRD that has moved from the templates into `crds/`, so that Helm does not delete it.\n\n" +
			"The rule treats a Helm 2 `crd-install` hook as a file in `crds/`.\n\n" +
			"On an install, Helm 4 overwrites a CRD that already exists. If `update-crds` would refuse that change, this rule " +
			"withholds the CRD from Helm and reports it.\n\n" +
			"`--skip-crds` switches all of this off. If you lack the rights for a step, the rule reports that and does not stop the " +
			"run.\n\n" +
			"Argo CD applies `crds/` itself, but its client-side apply copies each object into an annotation, which holds at most " +
			"256 KiB. Under Argo CD, this rule gives a larger CRD the sync option `ServerSideApply=true`.",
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
		Doc: "Before Helm runs, this rule applies each CRD in `crds/` that differs from the one in the cluster. It refuses to update " +
			"a CRD in these cases:\n\n" +
			"- The new CRD drops a version in which objects are stored.\n" +
			"- The new CRD drops a field that any object in the cluster uses.\n" +
			"- The CRD belongs to another release or another tool.\n\n" +
			"The rule is off by default, because the whole cluster shares a CRD, and a rollback does not undo the update.",
		Link:  "https://helm.sh/docs/chart_best_practices/custom_resource_definitions/",
		OptIn: true,
		Needs: needsCluster,
	}
}
