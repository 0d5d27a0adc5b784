package apis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/rules/apis/convert"
)

// Rename moves every object of a kind from one apiVersion to another.
type Rename struct{ Kind, From, To string }

// Renames are the user's own APIs that moved with no change to their body.
type Renames []Rename

// Follow follows the renames until they end or the target serves the version.
// A conversion comes before a rename, which would lose the old defaults.
func (renames Renames) Follow(kind, from string, target *capabilities.Target) (string, error) {
	version := from
	for range len(renames) + 1 {
		i := slices.IndexFunc(renames, func(r Rename) bool { return r.Kind == kind && r.From == version && r.To != version })
		if i < 0 || target.Serves(version, kind) || convert.Successor(kind, version, target) != "" {
			return version, nil
		}
		version = renames[i].To
	}
	return from, fmt.Errorf("the configured renames of %s go round in a circle: remove one", from)
}

// Validate refuses a rename that could never apply.
func (r Rename) Validate() error {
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
