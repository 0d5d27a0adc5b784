package advice

import "github.com/chartshim/chartshim/internal/engine"

// UnusedValueName is the name of UnusedValue's rule.
const UnusedValueName = "unused-value"

// UnusedValue describes the rule that internal/helm/unusedvalue carries out.
func UnusedValue() engine.Rule {
	return engine.Rule{
		Name:    UnusedValueName,
		Summary: "Gives advice on a value that you set and that no template reads",
		Doc: "Helm takes any key in your values, so one that is misspelt, misplaced or no longer known to the chart does nothing, and " +
			"nothing says so. This rule names each such key, with the nearest key that the chart does read. If the chart has no value " +
			"for what you want, use a [patch](patches.md).\n\n" +
			"The rule follows the values through every branch of the templates, so a value of a feature or a subchart that is switched " +
			"off counts as read. So does all that goes into `toYaml` or a like function, all that a text given to `tpl` reads, a global " +
			"that any subchart reads, a dependency's condition or tag, a key that the chart's schema requires, and a key that holds a YAML anchor. A value that equals the " +
			"chart's default is passed over.\n\n" +
			"What the rule cannot follow counts as read. It therefore misses a misspelt key in a map that the chart copies whole, such " +
			"as `resources`, and it says nothing of a chart that prints or hashes all of `.Values`, or that hands them to a template whose " +
			"name comes from a value.\n\n" +
			"The rule runs in `chartshim plan` and `chartshim check`. The other commands that have the chart run it with `--fail-on advice`, " +
			"or if you enable it by name. To keep a key that another tool reads, pass `--accept unused-value:Value/KEY`.",
		Link:  "https://helm.sh/docs/chart_template_guide/values_files/",
		Needs: engine.Needs{Chart: true},
	}
}
