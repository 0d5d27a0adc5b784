package transforms

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/suggest"
)

// Validate returns the error that Apply would give for these options.
func (o Options) Validate() error {
	for _, name := range o.Enable {
		if err := checkRuleName(name); err != nil {
			return err
		}
	}
	for _, name := range o.Disable {
		if err := checkRuleName(name); err != nil && name != allRules {
			return err
		}
	}
	known := []string{componentScheduler, componentSpark, componentDask}
	for _, name := range slices.Sorted(maps.Keys(o.Components)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown component %q%s (known: %s)", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		if _, ok := parseVersion(o.Components[name]); !ok {
			return fmt.Errorf("component %s: %q is not a version, such as 1.27.3", name, o.Components[name])
		}
	}
	for _, rename := range o.Renames {
		if err := rename.validate(); err != nil {
			return err
		}
	}
	for _, spec := range o.PodSpecs {
		if err := spec.validate(); err != nil {
			return err
		}
	}
	if l := o.Limits; min(l.StreamBytes, l.DocumentBytes, l.Depth, l.AliasNodes) < 0 {
		return errors.New("a limit is negative")
	}
	return nil
}

func (r Rename) validate() error {
	for _, apiVersion := range []string{r.From, r.To} {
		group, version, _ := strings.Cut(apiVersion, "/")
		if group == "" || version == "" || strings.ContainsAny(group+version, "/ \t\n") {
			return fmt.Errorf("%q is not group/version, such as example.com/v1", apiVersion)
		}
	}
	switch {
	case r.Kind == "":
		return errors.New("a rename needs a kind")
	case r.From == r.To:
		return errors.New("from and to are the same")
	}
	return nil
}

// validate refuses what would silently match nothing, such as JSONPath.
func (p PodSpecPath) validate() error {
	switch {
	case p.Group == "" || p.Kind == "":
		return errors.New("a path to pod specs needs a group and a kind")
	case strings.Contains(p.Group, "/"):
		return fmt.Errorf("%q has a version: give only the group, such as example.com", p.Group)
	}
	for step := range strings.SplitSeq(p.Path, ".") {
		for strings.HasSuffix(step, "[]") {
			step = strings.TrimSuffix(step, "[]")
		}
		if step != "*" && (step == "" || strings.ContainsAny(step, "[]{}$*/ ")) {
			return fmt.Errorf("%q is not a path such as spec.pools[].template.spec, with [] for every item and * for every field", p.Path)
		}
	}
	return nil
}

func checkRuleName(name string) error {
	var names []string
	for _, rule := range Rules() {
		names = append(names, rule.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("unknown rule %q%s", name, suggest.Hint(name, names))
}
