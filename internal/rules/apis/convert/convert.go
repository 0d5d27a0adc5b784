// Package convert moves built-in objects from one API version to the next, as
// the API server did while it served both: fields are renamed, and defaults that
// changed are written out.
package convert

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Target is the cluster that an object is converted for.
type Target interface {
	Serves(apiVersion, kind string) bool
	Minor() int
}

// ErrNoRoute says that no chain of conversions ends at a version that the target serves.
var ErrNoRoute = errors.New("no conversion leads to a version that the target serves")

// Successor returns the newest version that kind can be converted to and that
// the target serves, or "" where there is none.
func Successor(kind, from string, target Target) string {
	if steps := route(kind, from, target); len(steps) > 0 {
		return steps[len(steps)-1].to
	}
	return ""
}

// Sources yields each kind and apiVersion that there is a conversion from.
func Sources() iter.Seq2[string, string] {
	return func(yield func(kind, apiVersion string) bool) {
		for _, step := range steps {
			for _, kind := range step.kinds {
				if !yield(kind, step.from) {
					return
				}
			}
		}
	}
}

// Upgrade converts an object to its Successor. Where it returns an error, the object may be half converted.
func Upgrade(root *tree.Node, kind, from string, target Target) (to string, changes *Changes, err error) {
	c := &Changes{kind: kind, minor: target.Minor()}
	for _, step := range route(kind, from, target) {
		if step.convert != nil {
			step.convert(c, root)
		}
		to = step.to
	}
	if kind == kindHPA {
		to = fallBackToAutoscalingV1(c, root, from, to, target)
	}
	switch {
	case c.err != nil:
		return to, nil, c.err
	case to == "":
		return to, nil, ErrNoRoute
	}
	root.Get("apiVersion").SetText(to)
	return to, c, nil
}

// StaleBody converts what is left of an older version's body in an object whose
// apiVersion is current. It changes nothing that this version accepts. An error is
// as for Upgrade. root is called only for kinds that can be stale; the changes are
// nil for the others.
func StaleBody(root func() *tree.Node, kind, apiVersion string, target Target) (*Changes, error) {
	apply := staleBodyConversion(kind, apiVersion)
	if apply == nil || !target.Serves(apiVersion, kind) {
		return nil, nil
	}
	c := &Changes{kind: kind, minor: target.Minor(), bumped: true}
	apply(c, root())
	return c, c.err
}

// route returns the steps from a version to its Successor.
func route(kind, from string, target Target) []step {
	var chain []step
	length := 0
	for {
		i := slices.IndexFunc(steps, func(s step) bool { return s.from == from && slices.Contains(s.kinds, kind) })
		if i < 0 {
			return chain[:length]
		}
		chain, from = append(chain, steps[i]), steps[i].to
		if target.Serves(from, kind) && !strings.Contains(from, "alpha") {
			length = len(chain)
		}
	}
}
