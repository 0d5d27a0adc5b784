// Package ruledoc documents the rules by running them on their own examples.
package ruledoc

import (
	"fmt"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/transforms"
)

// Example is a rule at work, as text whose lines all end.
type Example struct{ Before, After, Findings string }

// Run repairs a rule's example with that rule alone.
func Run(rule transforms.Rule) (Example, error) {
	target, err := capabilities.ForVersion(rule.Example.KubeVersion)
	if err != nil {
		return Example{}, fmt.Errorf("the example of %s: %w", rule.Name, err)
	}
	before := strings.Trim(rule.Example.Input, "\n") + "\n"
	result, err := transforms.Apply([]byte(before), target, transforms.Options{
		Name: "the example of " + rule.Name, Disable: []string{"all"}, Enable: []string{rule.Name},
	})
	if err != nil {
		return Example{}, err
	}
	example := Example{Before: before, After: string(result.Stream)}
	for _, finding := range result.Findings {
		example.Findings += report.Describe(finding) + "\n"
	}
	return example, nil
}
