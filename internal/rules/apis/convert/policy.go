package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

// matchNoneLabel is the label, on no pod, by which the server itself showed an
// empty v1beta1 selector in policy/v1.
const matchNoneLabel = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match"

func disruptionBudgetFromV1beta1(c *Changes, root *tree.Node) {
	selector := root.Get("spec", "selector")
	if !selector.IsMap() || !isUnset(selector.Get("matchLabels")) || !isUnset(selector.Get("matchExpressions")) {
		return
	}
	selector.Delete("matchLabels")
	selector.Set("matchExpressions", tree.List(tree.Map(
		tree.F("key", tree.String(matchNoneLabel)),
		tree.F("operator", tree.String("Exists")),
	)))
	c.did(selector, "the empty selector matched no pod and would now match all, so it became one that matches none")
}
