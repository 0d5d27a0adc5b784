package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// Error is a fault in the input. It never quotes the input, which may be secret.
type Error struct {
	File string
	// Line counts from 1, and is 0 for a fault of the whole file.
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, e.Cause)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// errorAfter is a fault on the line in which before ends.
func errorAfter(name string, before []byte, cause string) *Error {
	return &Error{File: name, Line: 1 + bytes.Count(before, newline), Cause: cause}
}

// errorAt is a fault at an offset in the document's text.
func (d *Document) errorAt(at int, cause string) *Error {
	err := errorAfter(d.stream.name, d.text[:at], cause)
	err.Line += d.line - 1
	if source := d.Source(); source != "" {
		err.Cause += fmt.Sprintf(" (in the output of %q)", source)
	}
	return err
}

const unrendered = "an unrendered {{ }} template; render the chart first, or quote the value"

// syntaxError words the parser's error, at the line that causes it.
func (d *Document) syntaxError(text []byte, failure error) *Error {
	match := regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(failure.Error())
	named, _ := strconv.Atoi(match[1])
	at := faultyLine(text, failure, named)
	line, problem := text[at:lineEnd(text, at)], match[2]
	indentation := line[:len(line)-len(bytes.TrimLeft(line, " \t\u00a0"))]
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return d.errorAt(at, d.tooDeep())
	case strings.HasPrefix(problem, "unknown anchor"): // the name may be an unquoted password
		problem = "an alias names no anchor above it; quote a value that starts with *"
	case bytes.Contains(line, []byte("{{")):
		problem = unrendered
	case bytes.ContainsRune(indentation, '\t'):
		problem = "a tab in the indentation; YAML takes only spaces"
	case bytes.ContainsRune(indentation, '\u00a0'):
		problem = noBreakSpace
	case bytes.Contains(text[:lineEnd(text, at)], []byte(":\u00a0")):
		at, problem = bytes.LastIndex(text[:lineEnd(text, at)], []byte(":\u00a0")), "a no-break space after a colon; YAML takes only plain spaces"
	case bytes.HasPrefix(line, []byte("```")):
		problem = "a Markdown fence; remove the ``` lines"
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("//")):
		at, problem = 0, "a // comment, which neither JSON nor YAML has"
	case bytes.Contains(text, []byte("\n=======")) && bytes.Contains(text, []byte("<<<<<<< ")):
		at, problem = bytes.Index(text, []byte("<<<<<<< ")), "the markers of a merge conflict"
	case problem == "found unexpected end of stream":
		problem = "a quoted string is never closed; is the stream truncated?"
	case strings.HasPrefix(problem, "did not find expected ','"), problem == "did not find expected node content":
		problem += "; is a bracket left open, or the stream truncated?"
	case problem == "could not find expected ':'":
		problem = "a key has no colon; is the line badly indented, or the stream truncated?"
	case problem == "did not find expected key", strings.HasPrefix(problem, "mapping values are not allowed"):
		problem += "; check the indentation and the quotes"
	}
	return d.errorAt(at, "not valid YAML: "+problem)
}

const noBreakSpace = "a no-break space in the indentation; YAML takes only plain spaces"

func (d *Document) tooDeep() string {
	const parserLimit = 10_000
	if d.stream.limits.Depth >= parserLimit {
		return fmt.Sprintf("the document nests deeper than the limit of %d levels", parserLimit)
	}
	return fmt.Sprintf("the document nests deeper than the limit of %d levels; --max-depth raises it", d.stream.limits.Depth)
}

// faultyLine returns the offset of the first line with which text fails in this
// way. The parser itself names the line where the enclosing mapping starts.
func faultyLine(text []byte, failure error, named int) int {
	var starts []int
	for at := 0; at < len(text); at = lineEnd(text, at) {
		starts = append(starts, at)
	}
	line := max(named-1, 0)
	if len(text) <= mebibyte { // above it, parsing twenty times over is not quick
		line = sort.Search(len(starts), func(i int) bool {
			_, err := parseYAML(text[:lineEnd(text, starts[i])])
			return err != nil && err.Error() == failure.Error()
		})
	}
	return starts[min(line, len(starts)-1)]
}
