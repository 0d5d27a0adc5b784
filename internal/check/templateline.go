package check

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
)

// text is one YAML document, of a template or of what it rendered.
type text struct {
	// first is the number of the first line.
	first int
	lines []string
	// places holds the numbers of the lines that read alike.
	places map[string][]int
}

// documents cuts a stream at its "---" lines.
func documents(stream string) []*text {
	all := []*text{{first: 1, places: map[string][]int{}}}
	number := 0
	for line := range strings.Lines(stream) {
		number++
		if line = strings.TrimRight(line, " \t\r\n"); line == "---" || strings.HasPrefix(line, "--- ") {
			all = append(all, &text{first: number, places: map[string][]int{}})
		}
		last := all[len(all)-1]
		last.lines = append(last.lines, line)
		last.places[line] = append(last.places[line], number)
	}
	return all
}

// template is a chart's file. It has no documents where it could not be read.
type template struct {
	path      string
	documents []*text
	// branches holds, by line number, the blocks that the line starts in.
	branches [][]int
}

var blockAction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{-?\s*(if|range|with|define|block|else|end)\b`)
})

func newTemplate(path, content string) *template {
	t := &template{path: path, documents: documents(content), branches: make([][]int, 1)}
	var open []int
	blocks := 0
	for line := range strings.Lines(content) {
		t.branches = append(t.branches, open)
		for _, action := range blockAction().FindAllStringSubmatch(line, -1) {
			if action[1] == "else" || action[1] == "end" {
				open = open[:max(len(open)-1, 0)]
			}
			if blocks++; action[1] != "end" {
				open = append(slices.Clip(open), blocks)
			}
		}
	}
	return t
}

// lineOf returns the template's line that wrote a line of an object, or 0. Helm
// keeps no such record, so it answers only where the text leaves one way to pair them.
func (t *template) lineOf(stream []*text, number int, kind string) int {
	at := sort.Search(len(stream), func(i int) bool { return stream[i].first > number }) - 1
	source, kindLine := t.documentOf(kind)
	if at < 0 || source == nil || number-stream[at].first >= len(stream[at].lines) {
		return 0
	}
	line := stream[at].lines[number-stream[at].first]
	literals, outputs := source.places[line], stream[at].places[line]

	// Lines that are rendered whenever the object is leave nothing else to explain.
	if len(literals) == len(outputs) && !slices.ContainsFunc(literals, func(n int) bool { return !t.renderedWith(n, kindLine) }) {
		nth, _ := slices.BinarySearch(outputs, number)
		return literals[nth]
	}
	candidates := slices.Concat(literals, source.actionsFor(line))
	if len(candidates) != 1 || len(literals) == 1 && len(outputs) > 1 || source.isInOpenList(candidates[0]) {
		return 0
	}
	return candidates[0]
}

// renderedWith reports whether a line is in no block that another is outside of.
func (t *template) renderedWith(line, other int) bool {
	inner, outer := t.branches[other], t.branches[line]
	return len(outer) == 0 || len(outer) <= len(inner) && outer[len(outer)-1] == inner[len(outer)-1]
}

// documentOf returns the only document that can have rendered an object of a
// kind, with the line that names it.
func (t *template) documentOf(kind string) (found *text, kindLine int) {
	for _, document := range t.documents {
		lines := slices.Concat(document.places["kind: "+kind], document.places[`kind: "`+kind+`"`], document.actionsFor("kind: "+kind))
		if len(lines) > 1 || len(lines) == 1 && found != nil {
			return nil, 0
		}
		if len(lines) == 1 {
			found, kindLine = document, lines[0]
		}
	}
	return found, kindLine
}

// actionsFor returns the lines such as "key: {{ value }}" that can have rendered as line.
func (t *text) actionsFor(line string) []int {
	var numbers []int
	for i, candidate := range t.lines {
		start, _, found := strings.Cut(candidate, "{{")
		if !found || !strings.Contains(start, ":") || !strings.HasPrefix(line, strings.TrimRight(start, " ")) {
			continue
		}
		if end := strings.LastIndex(candidate, "}}"); end >= 0 && strings.HasSuffix(line, candidate[end+2:]) {
			numbers = append(numbers, t.first+i)
		}
	}
	return numbers
}

// isInOpenList reports whether a line starts an item of a list to which an
// action such as toYaml adds items, which could read the same.
func (t *text) isInOpenList(number int) bool {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	at := number - t.first
	indent := indentOf(t.lines[at])
	if !strings.HasPrefix(t.lines[at][indent:], "- ") {
		return false
	}
	for _, step := range []int{-1, 1} {
		for i := at + step; i >= 0 && i < len(t.lines); i += step {
			depth := indentOf(t.lines[i])
			content := t.lines[i][depth:]
			if strings.HasPrefix(content, "{{") {
				if !blockAction().MatchString(content) && !strings.Contains(content, "/*") {
					return true
				}
			} else if content != "" && content[0] != '#' && (depth < indent || depth == indent && content[0] != '-') {
				break
			}
		}
	}
	return false
}
