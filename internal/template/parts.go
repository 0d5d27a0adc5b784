package template

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// part is a run of a chart's stream from one "# Source:" comment to the next.
// A file of crds/ is one part, however many documents it has.
type part struct {
	source string
	// text starts with "---".
	text []byte
	line int
}

const sourceHeader = "---\n# Source: "

// splitBySource believes only the sources that were rendered: a chart's own
// text can hold such a comment too.
func splitBySource(stream []byte, sources []string) []part {
	known := setOf(sources)
	var parts []part
	start, offset, line := 0, 0, 1
	for text := range bytes.Lines(stream) {
		if rest, ok := bytes.CutPrefix(stream[offset:], []byte(sourceHeader)); ok {
			source, _, _ := bytes.Cut(rest, []byte("\n"))
			if known[string(source)] {
				parts, start = append(parts, part{source: string(source), line: line}), offset
			}
		}
		offset, line = offset+len(text), line+1
		if len(parts) > 0 {
			parts[len(parts)-1].text = stream[start:offset]
		}
	}
	return parts
}

// withText returns the part as it was repaired. Where the first of several
// documents was dropped, the header that went with it comes back.
func (p part) withText(text []byte) part {
	header := []byte(sourceHeader + p.source + "\n")
	if p.text = text; len(text) > 0 && !bytes.HasPrefix(text, header) {
		p.text = slices.Concat(header, text)
	}
	return p
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// matchSources returns the sources that each pattern of --show-only matches. As
// in Helm, a pattern is a path within the chart.
func matchSources(sources, patterns []string) ([]map[string]bool, error) {
	var matches []map[string]bool
	for _, pattern := range patterns {
		matched := map[string]bool{}
		for _, source := range sources {
			_, inChart, _ := strings.Cut(source, "/")
			if ok, _ := path.Match(path.Clean(filepath.ToSlash(pattern)), inChart); ok {
				matched[source] = true
			}
		}
		if len(matched) == 0 {
			return nil, fmt.Errorf("could not find template %s in chart, or it rendered nothing", pattern)
		}
		matches = append(matches, matched)
	}
	return matches, nil
}

// pickParts returns what each pattern matched, in the order of the patterns.
func pickParts(parts []part, matches []map[string]bool) []part {
	var picked []part
	for _, matched := range matches {
		for _, p := range parts {
			if matched[p.source] {
				picked = append(picked, p)
			}
		}
	}
	return picked
}
