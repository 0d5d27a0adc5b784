package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	skipAnnotation = "chartshim/skip"
	// AllRules stands for every rule, in a skip annotation and among disabled rules.
	AllRules = "all"
)

// Skips are the rules that an object's own annotation exempts it from.
type Skips []string

// SkipsOf reads an object's skip annotation.
func SkipsOf(root *tree.Node) Skips {
	return strings.FieldsFunc(root.Get("metadata", "annotations", skipAnnotation).Text(), func(r rune) bool { return strings.ContainsRune(", \t\n", r) })
}

// Covers reports whether the object is exempt from a rule.
func (s Skips) Covers(rule string) bool {
	return slices.Contains(s, rule) || slices.Contains(s, AllRules)
}

// checkSkips warns of a misspelt name, which exempts nothing.
func (d *document) checkSkips(o *Object) {
	if d.run.CheckName == nil {
		return
	}
	for _, name := range o.skips {
		if err := d.run.CheckName(name); err != nil && name != AllRules {
			d.warn(o.node.Get("metadata", "annotations", skipAnnotation), fmt.Sprintf("%s: %s names an %v", o, skipAnnotation, err))
		}
	}
}
