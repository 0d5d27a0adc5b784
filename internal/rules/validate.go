package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Validate returns the error for options that cannot be meant.
func (o Options) Validate() error {
	for _, name := range o.Enable {
		if err := checkRuleName(name); err != nil {
			return err
		}
	}
	for _, name := range o.Disable {
		if err := checkRuleName(name); err != nil && name != engine.AllRules {
			return err
		}
	}
	if err := o.Components.Validate(); err != nil {
		return err
	}
	for _, rename := range o.Renames {
		if err := rename.Validate(); err != nil {
			return err
		}
	}
	for _, spec := range o.PodSpecs {
		if err := spec.Validate(); err != nil {
			return err
		}
	}
	for i, patch := range o.Patches {
		if err := patch.Validate(); err != nil {
			return fmt.Errorf("patches[%d]: %w", i, err)
		}
	}
	for i, image := range o.Images {
		if err := image.Validate(); err != nil {
			return fmt.Errorf("images[%d]: %w", i, err)
		}
	}
	if l := o.Limits; min(l.StreamBytes, l.DocumentBytes, l.Depth, l.AliasNodes) < 0 {
		return errors.New("a limit is negative")
	}
	return nil
}

func checkRuleName(name string) error {
	names := Names()
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("unknown rule %q%s", name, suggest.Hint(name, names))
}
