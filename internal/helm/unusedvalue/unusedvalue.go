// Package unusedvalue carries out the rule unused-value. It follows a chart's values through
// every branch of its templates, without rendering them. What it cannot follow counts as read.
package unusedvalue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/advice"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Values are the user's.
type Values struct {
	// Given are merged from flags and from Written, which still has its YAML anchors.
	Given   map[string]any
	Written []*tree.Node
	// Effective, if set, are Given and those whose text is not at hand, such as a release's reused values.
	Effective map[string]any
}

// Find gives advice on each of the user's values that no template could read. It changes no argument.
// The chart must be as it was loaded, since Helm's processing of dependencies drops the subcharts that are off.
func Find(loaded *chart.Chart, values Values) []engine.Finding {
	if values.Effective == nil {
		values.Effective = values.Given
	}
	if len(values.Effective) == 0 {
		return nil
	}
	a := newAnalysis()
	root := a.newKey(nil, "")
	a.add(root, values.Effective, true)
	for _, document := range values.Written {
		a.readAnchors(root, document)
	}
	a.addChart(loaded, loaded.Name(), loaded.Name(), root)
	if !a.run() {
		return nil
	}
	var findings []engine.Finding
	for _, k := range root.unusedBelow() {
		if !k.isIn(values.Given) && k.isRepeated(root) {
			continue
		}
		fix := "; to change what the chart has no value for, use `patches` in the config file"
		if meant := k.meant(root); meant != "" {
			fix = fmt.Sprintf("; did you mean %s?", meant)
		}
		findings = append(findings, engine.Finding{
			Rule: advice.UnusedValueName, Outcome: engine.Advised, Ref: engine.Ref{Kind: "Value", Name: k.path()}, Source: loaded.Name() + "/values.yaml",
			Message: fmt.Sprintf("no template reads %s, so setting it has no effect%s", suggest.Some(k.changed(), ", "), fix),
		})
	}
	return findings
}

// unusedBelow returns the outermost keys that the user changed and that nothing reads.
func (k *key) unusedBelow() (unused []*key) {
	if k.whole || k.tested && k.isEmptyButForUnread() {
		return nil
	}
	for _, child := range k.sorted() {
		switch {
		case len(child.changed()) == 0:
		case child.isRead():
			unused = append(unused, child.unusedBelow()...)
		default:
			unused = append(unused, child)
		}
	}
	return unused
}

// isRead reports whether a template reads the key or looks into it.
func (k *key) isRead() bool {
	// A stray scalar has nothing to look into, and a computed key passes by them all.
	return k.whole || k.tested || len(k.asked) > 0 && (k.inChart || !k.scalar) || slices.ContainsFunc(k.sorted(), (*key).isRead)
}

// isEmptyButForUnread reports whether keys that nothing reads can still decide an `if` on their map.
func (k *key) isEmptyButForUnread() bool {
	return !slices.ContainsFunc(k.sorted(), func(child *key) bool { return !child.null && (child.inChart || child.given && child.isRead()) })
}

// changed returns the paths of the innermost values that the user gave, but for copies of the defaults.
func (k *key) changed() (paths []string) {
	if !k.given || k.isDefault {
		return nil
	}
	if table, ok := k.value.(map[string]any); ok && len(table) == 0 {
		return nil // Helm merges it to nothing
	}
	if k.list || !slices.ContainsFunc(k.sorted(), func(child *key) bool { return child.given }) {
		return []string{k.path()}
	}
	for _, child := range k.sorted() {
		paths = append(paths, child.changed()...)
	}
	return paths
}

// meant returns the nearest key that is read: one of a like name beside k, or else one of its name elsewhere.
func (k *key) meant(root *key) string {
	names := slices.Sorted(maps.Keys(k.parent.asked))
	if name := suggest.Nearest(k.name, names); name != "" && name != k.name && !k.inChart {
		return (&key{parent: k.parent, name: name}).path()
	}
	for _, from := range []*key{k.parent, root} {
		for level := []*key{from}; len(level) > 0; {
			var next []*key
			for _, other := range level {
				// A name such as "enabled" says nothing without the key above it.
				near := from == k.parent || other == k.parent.parent || other.name == k.parent.name
				if near && other != k.parent && other.asked[k.name] {
					return (&key{parent: other, name: k.name}).path()
				}
				next = append(next, other.sorted()...)
			}
			level = next
		}
	}
	return ""
}

// path is the key as --set takes it.
func (k *key) path() string {
	switch {
	case k.parent == nil:
		return ""
	case k.parent.list:
		return k.parent.path() + "[" + k.name + "]"
	case k.parent.parent == nil:
		return cmp.Or(strings.ReplaceAll(k.name, ".", `\.`), `""`)
	}
	return k.parent.path() + "." + strings.ReplaceAll(k.name, ".", `\.`)
}
