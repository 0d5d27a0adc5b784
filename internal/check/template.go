package check

import (
	"slices"
	"sort"
	"strings"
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

// rendering is the stream that a chart gave.
type rendering []*text

func newRendering(stream []byte) rendering { return documents(string(stream)) }

// template is a chart's file. It has no documents where it could not be read.
type template struct {
	path      string
	documents []*text
}

func newTemplate(path, content string) *template { return &template{path, documents(content)} }

// lineOf returns the template's line that wrote a line of an object, or 0. Helm
// keeps no such record, so it answers only where the text leaves one way to pair them.
func (t *template) lineOf(stream rendering, number int, kind string) int {
	at := sort.Search(len(stream), func(i int) bool { return stream[i].first > number }) - 1
	source := t.documentOf(kind)
	if at < 0 || source == nil || number-stream[at].first >= len(stream[at].lines) {
		return 0
	}
	rendered := stream[at]
	line := rendered.lines[number-rendered.first]

	candidates, outputs := source.places[line], rendered.places[line]
	if len(candidates) == 0 {
		candidates = source.actionsFor(line)
	}
	if len(candidates) != len(outputs) {
		return 0
	}
	// With several, a branch not taken and a loop could make the counts agree by chance.
	if len(candidates) > 1 && source.branchesBetween(candidates[0], candidates[len(candidates)-1]) {
		return 0
	}
	nth, _ := slices.BinarySearch(outputs, number)
	return candidates[nth]
}

// documentOf returns the only document that can have rendered an object of a kind, or nil.
func (t *template) documentOf(kind string) *text {
	var literal, computed []*text
	for _, document := range t.documents {
		line := "kind: " + kind
		if document.places[line] != nil || document.places[`kind: "`+kind+`"`] != nil {
			literal = append(literal, document)
		} else if document.actionsFor(line) != nil {
			computed = append(computed, document)
		}
	}
	if all := slices.Concat(literal, computed); len(all) == 1 {
		return all[0]
	}
	return nil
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

// branchesBetween reports whether a line that is all action, such as an "if" or
// an "include", stands between two others.
func (t *text) branchesBetween(from, to int) bool {
	return slices.ContainsFunc(t.lines[from-t.first:to-t.first], func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "{{")
	})
}
