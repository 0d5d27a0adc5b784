package rules

import "github.com/chartshim/chartshim/internal/engine"

// NotCheckedName is the rule of the findings with which `check` names what it could not see.
const NotCheckedName = "not-checked"

func notChecked() engine.Rule {
	return engine.Rule{
		Name:    NotCheckedName,
		Summary: "Reports a release or an overlay that `check` could not render as it is deployed",
		Doc: "Only `chartshim check` runs this rule. The finding is `unfixed`, so a run passes only if it saw all that the repository " +
			"deploys. The finding gives [the reason](check.md#what-is-not-checked), such as a remote chart without `--fetch`.\n\n" +
			"To let one pass, accept it, as in `--accept not-checked:Application/web`. If you disable the rule, each finding becomes a warning.",
		Link:  "https://helm.sh/docs/helm/helm_template/",
		Needs: engine.Needs{Chart: true},
	}
}
