package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/ruledoc"
	"github.com/chartshim/chartshim/internal/suggest"
)

func rulesCommand() command {
	return command{
		name:    "rules",
		args:    "[NAME]",
		summary: "list the rules, or explain one",
		doc: `List the rules. With a name, explain that rule, and show an example before and after
its repair where it has one.`,
		examples: "chartshim rules\nchartshim rules duplicate-env",
		words:    rules.Names,
		setup:    plain(runRules),
	}
}

func runRules(_ context.Context, p *process, args []string) error {
	if len(args) > 1 {
		return errors.New("rules explains one rule at a time")
	}
	var list bytes.Buffer
	table := tabwriter.NewWriter(&list, 0, 0, 2, ' ', 0)
	for _, rule := range rules.All() {
		if len(args) == 1 && rule.Name == args[0] {
			return explainRule(p, rule)
		}
		if rule.OptIn {
			rule.Summary += " (" + ruledoc.Default(rule) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\n", rule.Name, rule.Summary)
	}
	if len(args) == 1 {
		return fmt.Errorf("unknown rule %q%s", args[0], cmp.Or(suggest.Hint(args[0], rules.Names()), "; `chartshim rules` lists them"))
	}
	_ = table.Flush() // a buffer takes everything
	return p.write(list.Bytes())
}

func explainRule(p *process, rule engine.Rule) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n\n%s\n", rule.Name, rule.Summary, rules.PlainDoc(rule))
	if rule.OptIn {
		fmt.Fprintf(&text, "\n--enable %s turns it on (%s).\n", rule.Name, ruledoc.Default(rule))
	}
	if rule.Example.Input != "" {
		example, err := ruledoc.Run(rule)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "\nBefore:\n\n%s", indent(example.Before, "    "))
		fmt.Fprintf(&text, "\nAfter, for Kubernetes %s:\n\n%s", rule.Example.KubeVersion, indent(example.After, "    "))
		fmt.Fprintf(&text, "\nFindings:\n\n%s", indent(example.Findings, "    "))
	}
	fmt.Fprintf(&text, "\nSee %s\n", rule.Link)
	return p.write([]byte(text.String()))
}
