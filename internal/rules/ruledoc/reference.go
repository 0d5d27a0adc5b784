package ruledoc

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/internal/diff"
	"github.com/chartshim/chartshim/internal/rules"
)

const introduction = "<!-- Generated from the rules in internal/rules/ by `make docs`. Edit them, not this page. -->\n" + `
# Rules

A rule finds one kind of fault, and repairs it if it safely can. This page lists the rules in the order in which they run. ` +
	"You can use their names with `--enable`, `--disable` and the `chartshim/skip` annotation, which are described under " +
	"[options](options.md). To read about one rule in a terminal, run `chartshim rules NAME`." + `

Each example shows what the rule changes in a manifest, with no other rule turned on.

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
		if example.After == example.Before {
			fmt.Fprintf(&sections, "\nFor Kubernetes %s, this passes through unchanged:\n\n```yaml\n%s```\n", rule.Example.KubeVersion, example.Before)
		} else {
			fmt.Fprintf(&sections, "\nFor Kubernetes %s:\n\n```diff\n%s```\n", rule.Example.KubeVersion, diff.Whole(example.Before, example.After))
		}
		fmt.Fprintf(&sections, "\n```text\n%s```\n\nUpstream: <%s>\n", example.Findings, rule.Link)
	}
	return introduction + index.String() + sections.String(), nil
}
