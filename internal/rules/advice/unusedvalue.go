package advice

import "github.com/chartshim/chartshim/internal/engine"

// UnusedValueName is the name of UnusedValue's rule.
const UnusedValueName = "unused-value"

// UnusedValue describes the rule that internal/helm/unusedvalue carries out.
func UnusedValue() engine.Rule {
	return engine.Rule{
		Name:    UnusedValueName,
		Summary: "Gives advice on a value that you set and that no template reads",
		Doc: "The rule follows the values through every branch, so those of a feature or subchart that is switched off count as read. So do " +
			"all that goes into `toYaml` or `tpl`, globals, conditions and tags, keys that the schema requires, and keys that hold an " +
			"anchor. A value that equals the chart's default is passed over.\n\n" +
			"What the rule cannot follow counts as read. So it misses a typo in a map that the chart copies whole, such as `resources`, " +
			"and says nothing of a chart that prints all of `.Values`. See [where the rule runs](values.md#a-value-that-does-nothing).",
		Link:  "https://helm.sh/docs/chart_template_guide/values_files/",
		Needs: engine.Needs{Chart: true},
	}
}
