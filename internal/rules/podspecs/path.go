package podspecs

import (
	"errors"
	"fmt"
	"strings"
)

// Path locates pod specs in a custom resource.
type Path struct {
	Group, Kind string
	// Path is dotted, with "[]" for every item of a list and "*" for every field of a map.
	Path string
}

// Validate refuses what would silently match nothing, such as JSONPath.
func (p Path) Validate() error {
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
