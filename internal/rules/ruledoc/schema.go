package ruledoc

import (
	"regexp"
	"strings"

	"github.com/chartshim/chartshim/internal/rules"
)

var ruleEnum = regexp.MustCompile(`(?s)("rule": \{\s*"enum": \[).*?\]`)

// WithRuleNames returns the config file's JSON Schema with the list of rules as it is now.
func WithRuleNames(schema string) string {
	const margin = "\n        "
	return ruleEnum.ReplaceAllString(schema, `${1}`+margin+`"`+strings.Join(rules.Names(), `",`+margin+`"`)+"\"\n      ]")
}
