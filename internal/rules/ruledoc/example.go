// Package ruledoc documents the rules by running them on their own examples.
package ruledoc

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
)

// Example is a rule at work, as text whose lines all end.
type Example struct{ Before, After, Findings string }

// Default says what a rule does unless it is enabled, or is empty for one that is on.
func Default(rule engine.Rule) string {
	switch {
	case !rule.OptIn:
		return ""
	case rule.Advise != nil || rule.Needs.Chart:
		return "only advice by default"
	}
	return "off by default"
}

// Run repairs a rule's example with that rule alone. It is empty for a rule that needs more than a stream.
func Run(rule engine.Rule) (Example, error) {
	if rule.Needs.Chart {
		return Example{}, nil
	}
	target, err := capabilities.ForVersion(rule.Example.KubeVersion)
	if err != nil {
		return Example{}, fmt.Errorf("the example of %s: %w", rule.Name, err)
	}
	before := strings.Trim(rule.Example.Input, "\n") + "\n"
	result, err := rules.ForExample(rule.Name).Engine(target).Repair(engine.Policy{}, engine.File{Name: "the example of " + rule.Name, Text: []byte(before)})
	if err != nil {
		return Example{}, err
	}
	example := Example{Before: before, After: string(result.Stream)}
	for _, finding := range result.Told() {
		example.Findings += report.Describe(finding) + "\n"
	}
	return example, nil
}
