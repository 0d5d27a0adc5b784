package live

import (
	"slices"

	"github.com/chartshim/chartshim/transforms"
)

// DedupeRules names the rules that merge a list's entries.
func DedupeRules() []string { return []string{"duplicate-env", "duplicate-entry"} }

// IsDuplicate reports whether a finding is of one of DedupeRules.
func IsDuplicate(finding transforms.Finding) bool {
	return slices.Contains(DedupeRules(), finding.Rule)
}

// Only narrows options to those of some rules that they leave on.
func Only(options transforms.Options, rules ...string) transforms.Options {
	on := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !options.Runs(rule) })
	options.Enable, options.Disable = on, []string{"all"}
	return options
}
