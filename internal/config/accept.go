package config

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
)

// ParseAccept reads a list of RULE or RULE:KIND/NAME.
func ParseAccept(list string) ([]report.Acceptance, error) {
	var accepted []report.Acceptance
	for _, entry := range SplitList(list) {
		rule, object, narrowed := strings.Cut(entry, ":") // a name may hold colons too
		kind, name, _ := strings.Cut(object, "/")
		badObject := kind == "" || name == "" || strings.ContainsAny(kind, ".:*?") || strings.Contains(name, "/")
		if rule == "" || strings.Contains(rule, "/") || narrowed && badObject {
			return nil, fmt.Errorf("%q is not RULE or RULE:KIND/NAME, such as removed-kind:PodSecurityPolicy/web", entry)
		}
		if err := cmp.Or(checkRule(rule), checkNamePattern(name)); err != nil {
			return nil, err
		}
		accepted = append(accepted, report.Acceptance{Rule: rule, Kind: kind, Name: name})
	}
	return accepted, nil
}

func checkNamePattern(name string) error {
	if _, err := path.Match(name, ""); err != nil {
		return fmt.Errorf("%q is not a name, or a pattern such as web-*", name)
	}
	return nil
}

func checkRule(name string) error { return rules.Options{Enable: []string{name}}.Validate() }

// accept reads a list whose items are written as for the flag, or are mappings.
func (r *reader) accept(value *tree.Node) error {
	add := func(item *tree.Node) error {
		if item.IsScalar() {
			accepted, err := ParseAccept(item.Text())
			r.config.Accept = append(r.config.Accept, accepted...)
			return err
		}
		var a report.Acceptance
		err := r.mapping(item, acceptFields(&a), "rule")
		r.config.Accept = append(r.config.Accept, a)
		return err
	}
	if value.IsScalar() {
		return add(value)
	}
	return r.each(add)(value)
}

func acceptFields(a *report.Acceptance) fields {
	return fields{"rule": text(&a.Rule, checkRule), "kind": text(&a.Kind, nil), "name": text(&a.Name, checkNamePattern)}
}
