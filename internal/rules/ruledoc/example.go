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

// Run repairs a rule's example with that rule alone.
func Run(rule engine.Rule) (Example, error) {
	target, err := capabilities.ForVersion(rule.Example.KubeVersion)
	if err != nil {
		return Example{}, fmt.Errorf("the example of %s: %w", rule.Name, err)
	}
	before := strings.Trim(rule.Example.Input, "\n") + "\n"
	alone := rules.Options{Enable: []string{rule.Name}}.Only(rule.Name)
	result, err := alone.Engine(target).Repair(engine.Policy{}, engine.File{Name: "the example of " + rule.Name, Text: []byte(before)})
	if err != nil {
		return Example{}, err
	}
	example := Example{Before: before, After: string(result.Stream)}
	for _, finding := range result.Findings {
		example.Findings += report.Describe(finding) + "\n"
	}
	return example, nil
}
