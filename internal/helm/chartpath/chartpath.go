// Package chartpath finds a template or a default value in a chart and its subcharts, by its path.
package chartpath

import (
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// subchart returns the one that takes its values from a key, or nil.
func subchart(c *chart.Chart, key string) *chart.Chart {
	names := []string{key}
	for _, d := range c.Metadata.Dependencies {
		if d.Alias == key {
			names = append(names, d.Name)
		}
	}
	for _, name := range names {
		if i := slices.IndexFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == name }); i >= 0 {
			return c.Dependencies()[i]
		}
	}
	return nil
}

// Template returns the text of a template, by Helm's path for it, and the keys above its chart's values.
func Template(c *chart.Chart, name string) (text string, scope []string) {
	parts := strings.Split(name, "/")[1:]
	for ; len(parts) > 2 && parts[0] == "charts"; parts = parts[2:] {
		if c, scope = subchart(c, parts[1]), append(scope, parts[1]); c == nil {
			return "", nil
		}
	}
	for _, file := range c.Templates {
		if file.Name == strings.Join(parts, "/") {
			text = string(file.Data)
		}
	}
	return text, scope
}

// Default returns the chart's own value at a path, or nil.
func Default(c *chart.Chart, path []string) any {
	var found any = c.Values
	for _, key := range path {
		table, _ := found.(map[string]any)
		found = table[key]
	}
	if found == nil && len(path) > 0 {
		if sub := subchart(c, path[0]); sub != nil {
			return Default(sub, path[1:])
		}
	}
	return found
}

// Each visits a chart and its subcharts.
func Each(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, sub := range c.Dependencies() {
		Each(sub, visit)
	}
}

// Dotted writes a path as --set takes it.
func Dotted(path []string) string {
	escaped := make([]string, len(path))
	for i, key := range path {
		escaped[i] = regexp.MustCompile(`[\\.,=\[]`).ReplaceAllString(key, `\$0`)
	}
	return strings.Join(escaped, ".")
}
