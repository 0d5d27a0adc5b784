package ruledoc

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/diff"
	"github.com/chartshim/chartshim/internal/rules"
)

const introduction = "<!-- Generated from the rules in internal/ by `make docs`. Edit them, not this page. -->\n" + `
# Rules

A rule finds one kind of fault, and repairs it if it safely can. These are the rules in the order in which they run. ` +
	"[Options](options.md) turn them on and off, and `chartshim rules NAME` shows one with its whole example." + `

| Rule | What it does |
| --- | --- |
`

// Reference returns docs/rules.md.
func Reference() (string, error) {
	var index, sections strings.Builder
	for _, rule := range rules.All() {
		summary := rule.Summary
		if rule.OptIn {
			summary += " (**" + Default(rule) + "**)"
		}
		fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s |\n", rule.Name, summary)
		fmt.Fprintf(&sections, "\n## %s\n\n%s.\n\n%s\n", rule.Name, summary, strings.TrimSpace(rule.Doc))
		if rule.Example.Input == "" {
			fmt.Fprintf(&sections, "\nUpstream: <%s>\n", rule.Link)
			continue
		}
		example, err := Run(rule)
		if err != nil {
			return "", err
		}
		// A repair shows as its diff, and any other rule as what it says.
		language, text := "diff", diff.Whole(example.Before, example.After)
		if example.After == example.Before {
			language, text = "text", example.Findings
		}
		fmt.Fprintf(&sections, "\nFor Kubernetes %s:\n\n```%s\n%s```\n\nUpstream: <%s>\n", rule.Example.KubeVersion, language, text, rule.Link)
	}
	return introduction + index.String() + sections.String(), nil
}
