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
		Summary: "Creates a chart's new CRDs on an upgrade, and reports stale ones",
		Doc: "Helm reads `crds/` only on an install. On an upgrade this rule creates each CRD that the cluster lacks, if it is new in the chart or an object of the chart needs it. " +
			"It reports a CRD that the cluster has in an older form, with the fields that the server would drop. A Helm 2 `crd-install` hook counts as a file of `crds/`. " +
			"A CRD that moves from the templates into `crds/` is marked so that Helm does not delete it.\n\n" +
			"Helm 4's install overwrites a CRD that exists. Where `update-crds` would refuse that change, this rule keeps the CRD from Helm, and reports it.\n\n" +
			"`--skip-crds` switches all that off. A lack of rights is a finding, and stops nothing.\n\n" +
			"Argo CD applies `crds/` itself, but its client-side apply copies the object into an annotation, which holds 256 KiB. " +
			"Under Argo CD this rule gives a larger CRD the sync option `ServerSideApply=true`.",
		Link:  "https://github.com/helm/helm/issues/31027",
		Needs: needsCluster,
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
		Summary: "Updates the cluster's CRDs from the chart's crds/, where nothing is lost",
		Doc: "This rule applies a CRD of `crds/` that differs from the cluster's, before Helm runs. It refuses where the new one drops a version in which objects are stored, " +
			"or a field that any object in the cluster uses, or where the CRD is another release's or another tool's.\n\n" +
			"A CRD is shared by the whole cluster, and a rollback does not undo its update, so the rule is off by default.",
		Link:  "https://helm.sh/docs/chart_best_practices/custom_resource_definitions/",
		OptIn: true,
		Needs: needsCluster,
	}
}
