package manifest

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A syntax tree is the nodes as they were written, with aliases, merge keys and
// repeated keys. Its scalars are tagged as Kubernetes reads them. Line counts
// line feeds, from 1, and Column holds the byte offset plus 1, which is also
// how the writer recognizes a node that was moved or cloned.

// offset is where n starts in its document, anchor and tag included, or -1.
func offset(n *yaml.Node) int { return n.Column - 1 }

// form is how far a syntax tree is from a plain tree.
type form int

const (
	anyForm form = iota
	// plainForm needs no flattening.
	plainForm
	// borrowing has an alias that points into an earlier document.
	borrowing
)

// parse returns the syntax tree of text, which is nil where there is no content. nodes must be empty.
func (d *Document) parse(text []byte, nodes *arena) (*yaml.Node, form, error) {
	if skipBlank(text, 0) == len(text) && !bytes.ContainsRune(text, '\r') {
		return nil, anyForm, nil
	}
	if d.json {
		syntax, err := d.parseJSON(text, nodes)
		return syntax, anyForm, err
	}
	if syntax, plain := parseQuickly(text, nodes, d.stream.limits.nodes()); syntax != nil {
		if plain && d.stream.limits.Depth >= quickDepth {
			return syntax, plainForm, nil
		}
		return syntax, anyForm, nil
	}
	nodes.free()
	if err := d.checkPunctuation(text); err != nil {
		return nil, anyForm, err
	}
	syntax, failure := parseYAML(text)
	if failure == nil {
		annotate(syntax, text, 0)
		return syntax, anyForm, d.checkNodes(syntax)
	}
	if syntax = d.parseBorrowing(text, failure); syntax != nil {
		return syntax, borrowing, d.checkNodes(syntax)
	}
	return nil, anyForm, d.syntaxError(text, failure)
}

func parseYAML(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Unmarshal would drop whatever follows without a word.
	if err := decoder.Decode(&second); err == nil {
		return nil, errors.New("the lines end in a lone carriage return; use LF or CRLF")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}

// annotate turns the parser's positions and tags into a syntax tree's. The parser
// saw skipped lines above text.
func annotate(root *yaml.Node, text []byte, skipped int) {
	if root == nil {
		return
	}
	c := cursor{text: text, line: 1, column: 1}
	// A scalar is retagged once the next node's place is known: where it is
	// empty, a tag from there on is that node's.
	var previous *yaml.Node
	retagPrevious := func(next int) {
		if previous != nil && previous.Kind == yaml.ScalarNode {
			at := offset(previous)
			retag(previous, bytes.ContainsRune(text[at:skipProperties(text[:next], at)], '!'))
		}
	}
	walkSyntax(root, func(n *yaml.Node) {
		c.seek(n.Line-skipped, n.Column)
		n.Line, n.Column = c.feeds+1, c.at+1
		retagPrevious(c.at)
		previous = n
	})
	retagPrevious(len(text))
}

// cursor counts lines and columns as the parser does: in runes, and with the
// Unicode line breaks.
type cursor struct {
	text                    []byte
	at, line, column, feeds int
}

func (c *cursor) seek(line, column int) {
	for c.at < len(c.text) && (c.line < line || c.line == line && c.column < column) {
		r, size := utf8.DecodeRune(c.text[c.at:])
		c.at += size
		c.column++
		if r == '\n' {
			c.feeds++
		}
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !bytes.HasPrefix(c.text[c.at:], newline) {
			c.line, c.column = c.line+1, 1
		}
	}
}

// skipProperties passes the anchor and the tag at at, up to the end of the last.
func skipProperties(text []byte, at int) int { return skipMoreProperties(text, at, false, false) }

// skipMoreProperties stops at an anchor if anchored, and at a tag if tagged.
func skipMoreProperties(text []byte, at int, anchored, tagged bool) int {
	for next := at; next < len(text); next = skipBlank(text, at) {
		switch {
		case text[next] == '&' && !anchored:
			anchored, at = true, next+1+len(anchorName(text[next+1:]))
		case text[next] == '!' && !tagged:
			for tagged, at = true, next; at < len(text) && !isSpace(text[at]); {
				at++
			}
		default:
			return at
		}
	}
	return at
}

// anchorName returns the name that text starts with.
func anchorName(text []byte) []byte {
	for i, c := range text {
		if !isAlphanumeric(c) && c != '_' && c != '-' {
			return text[:i]
		}
	}
	return text
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
