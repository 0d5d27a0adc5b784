package config

import (
	"fmt"
	"path"

	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
)

// AcceptRules reads a list of rules, all of whose findings are accepted.
func AcceptRules(names string) ([]report.Acceptance, error) {
	var accepted []report.Acceptance
	for _, name := range SplitList(names) {
		if err := checkRule(name); err != nil {
			return nil, err
		}
		accepted = append(accepted, report.Acceptance{Rule: name})
	}
	return accepted, nil
}

func checkRule(name string) error { return rules.Options{Enable: []string{name}}.Validate() }

// accept reads a list whose items are rules, as the flag takes them, or mappings.
func (r *reader) accept(value *tree.Node) error {
	add := func(item *tree.Node) error {
		if item.IsScalar() {
			accepted, err := AcceptRules(item.Text())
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
	return fields{"rule": text(&a.Rule, checkRule), "kind": text(&a.Kind, nil), "name": text(&a.Name, func(name string) error {
		if _, err := path.Match(name, ""); err != nil {
			return fmt.Errorf("%q is not a name, or a pattern such as web-*", name)
		}
		return nil
	})}
}
