package manifest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// scalarText spells a scalar on one line, in its own quoting where that can hold it.
func (w *writer) scalarText(n *tree.Node, inFlow bool) string {
	switch {
	case !n.IsString() && (w.document.json || n.IsNull() || plainTag(n.Value) != n.Tag):
		return n.Canonical()
	case !n.IsString():
		return n.Value
	case w.document.json:
	case !utf8.ValidString(n.Value):
		return "!!binary " + base64.StdEncoding.EncodeToString([]byte(n.Value))
	case n.Style&yaml.DoubleQuotedStyle != 0:
	case n.Style&yaml.SingleQuotedStyle != 0 && isPrintable(n.Value) && !strings.Contains(n.Value, "\n"):
		return "'" + strings.ReplaceAll(n.Value, "'", "''") + "'"
	case canBePlain(n.Value, inFlow):
		return n.Value
	}
	return doubleQuoted(n.Value)
}

// canBePlain is true only for text that every YAML reader takes as that string.
func canBePlain(text string, inFlow bool) bool {
	if plainTag(text) != yaml.NodeTagString || !isPrintable(text) || strings.ContainsAny(text, "\t\n") {
		return false
	}
	isFlag := strings.HasPrefix(text, "--") && len(text) > 2 && isAlphanumeric(text[2])
	if !isAlphanumeric(text[0]) && !strings.ContainsRune("/_$", rune(text[0])) && !isFlag {
		return false
	}
	looksLikeTime := text[0] <= '9' && strings.Trim(text, "0123456789:.+-_eETtZ ") == ""
	return !looksLikeTime && !strings.Contains(text, ": ") && !strings.Contains(text, " #") &&
		!strings.HasSuffix(text, ":") && !strings.HasSuffix(text, " ") && (!inFlow || !strings.ContainsAny(text, ",[]{}:?"))
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, needsEscape)
}

// needsEscape is true for what YAML forbids, or reads as a line break.
func needsEscape(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' || 0x7F <= r && r <= 0x9F ||
		r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == 0xFFFE || r == 0xFFFF
}

// doubleQuoted uses only the escapes that YAML and JSON share.
func doubleQuoted(text string) string {
	quoted := []byte{'"'}
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			quoted = append(quoted, '\\', `"\nrt`[i])
		case needsEscape(r):
			quoted = fmt.Appendf(quoted, `\u%04X`, r)
		default:
			quoted = utf8.AppendRune(quoted, r)
		}
	}
	return string(append(quoted, '"'))
}

// blockScalar writes the rest of an entry whose value is best a block scalar,
// and reports whether it is.
func (w *writer) blockScalar(s step, own, origin *entry, indent int) bool {
	var written *yaml.Node
	if origin != nil && isBlockScalar(origin.value) {
		written = origin.value
	}
	if written != nil && w.keeps(written, s.value) {
		w.indicator(s, own, indent)
		origin.toldBeside = true
		w.copy(w.text[offset(written):w.end(written)], indent-origin.indent)
		w.noteLastScalar(written)
		return true
	}
	value := s.value.Text()
	wanted := written != nil || strings.Contains(value, "\n") && s.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0
	if !s.value.IsString() || !wanted || asksForQuotes(s.value) || !isPrintable(value) || strings.TrimSpace(value) == "" {
		return false
	}

	depth, _ := w.habits()
	var empty [][]byte
	if written != nil && strings.TrimSpace(written.Value) != "" {
		var column int
		column, empty = w.scalarLines(written)
		depth = column - origin.indent
	}
	header := "|"
	if c := strings.TrimLeft(value, "\n")[0]; c == ' ' || c == '\t' {
		depth = min(depth, 9)
		header += strconv.Itoa(depth)
	}
	keepsBlank := strings.HasSuffix(value, "\n\n")
	if keepsBlank {
		header += "+"
	} else if !strings.HasSuffix(value, "\n") {
		header += "-"
	}
	if written != nil && written.Style&yaml.LiteralStyle != 0 && w.care == keepAll && sameEdges(written.Value, value) {
		header = string(w.scalarHeader(written))
		keepsBlank = strings.Contains(header, "+")
	}

	w.indicator(s, own, indent)
	w.write(header)
	w.commentBeside(own, origin)
	w.breakLine()
	for line := range strings.Lines(value) {
		if line != "\n" {
			w.padTo(indent + depth)
			w.write(strings.TrimSuffix(line, "\n"))
		} else if len(empty) > 0 { // Helm's indent leaves spaces on them
			w.padTo(min(len(empty[0]), indent+depth))
			empty = empty[1:]
		}
		w.breakLine()
	}
	w.scalar = &openScalar{end: -1, keepsBlank: keepsBlank}
	if written != nil && origin == own && sameEdges(written.Value, value) {
		w.scalar.end = w.end(written)
	}
	return true
}

// sameEdges reports whether two values start and end in the same white space,
// so that one block header serves both.
func sameEdges(a, b string) bool {
	const space = " \t\n"
	return a[:len(a)-len(strings.TrimLeft(a, space))] == b[:len(b)-len(strings.TrimLeft(b, space))] &&
		a[len(strings.TrimRight(a, space)):] == b[len(strings.TrimRight(b, space)):]
}

// scalarHeader returns a block scalar's "|" or ">" with its indicators.
func (l *layout) scalarHeader(n *yaml.Node) []byte {
	rest := l.text[l.contentStart(n):]
	return rest[:len(rest)-len(bytes.TrimLeft(rest, "|>+-0123456789"))]
}

// scalarLines returns the column of a block scalar's content, and the text of its empty lines.
func (l *layout) scalarLines(n *yaml.Node) (column int, empty [][]byte) {
	body := l.text[lineEnd(l.text, l.contentStart(n)):l.end(n)]
	indentOfFirstWord := func(text []byte) int {
		return indentOf(text[lineStart(text, len(text)-len(bytes.TrimLeft(text, " \t\r\n"))):])
	}
	column = indentOfFirstWord(body) - indentOfFirstWord([]byte(n.Value))
	for line := range bytes.Lines(body) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) <= column && isBlank(line) {
			empty = append(empty, line)
		}
	}
	return column, empty
}

// asksForQuotes reports whether a new text is not to take the form of a block that it replaces.
func asksForQuotes(n *tree.Node) bool { return n.Column == 0 && n.Style == yaml.DoubleQuotedStyle }
