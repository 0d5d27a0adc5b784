package manifest

import (
	"bytes"
	"unsafe"
)

var newline = []byte{'\n'}

// view is text as a string, without a copy. A stream's text never changes, so a tree's scalars can point into it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// lineEnd is the offset after the line break that follows at.
func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// lineStart is the offset of the line that holds at.
func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// skipSpaces passes spaces and tabs.
func skipSpaces(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
		at++
	}
	return at
}

// skipBlank passes white space and comments.
func skipBlank(text []byte, at int) int {
	for at < len(text) {
		switch {
		case text[at] == '#':
			at = lineEnd(text, at)
		case isSpace(text[at]):
			at++
		default:
			return at
		}
	}
	return at
}

// indentOf counts the spaces that line starts with.
func indentOf(line []byte) int { return countSpaces(view(line)) }

func isBlank(text []byte) bool { return len(bytes.Trim(text, " \t\r\n")) == 0 }

// hasRareLineBreak spots a lone CR, or one of the three Unicode line breaks of YAML 1.1.
func hasRareLineBreak(text []byte) bool {
	return bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")) || bytes.Contains(text, []byte("\u0085")) ||
		bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029"))
}
