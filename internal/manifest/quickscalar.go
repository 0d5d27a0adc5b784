package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// scalar reads a plain or quoted scalar that ends on this line.
func (p *quickParser) scalar(inFlow bool) *yaml.Node {
	end := p.scalarEnd(inFlow)
	if end == p.at {
		return nil
	}
	n := p.node(yaml.ScalarNode, yaml.NodeTagString, 0)
	text := p.text[p.at:end]
	p.at = end
	if text[0] == '\'' || text[0] == '"' {
		return unquote(n, text)
	}
	n.Tag, n.Value = plainTag(text), text
	p.irregular = p.irregular || text == "<<"
	return n
}

// unquote gives n the value of a text in quotes.
func unquote(n *yaml.Node, text string) *yaml.Node {
	inner, ok := text[1:len(text)-1], true
	if text[0] == '"' {
		n.Style = yaml.DoubleQuotedStyle
		n.Value, ok = unescape(inner)
	} else {
		n.Style, n.Value = yaml.SingleQuotedStyle, strings.ReplaceAll(inner, "''", "'")
	}
	if !ok {
		return nil
	}
	return n
}

// foldedQuote reads a quoted scalar that goes on in indented lines, as generators wrap a CRD's descriptions.
func (p *quickParser) foldedQuote() *yaml.Node {
	end := p.quoteEnd()
	if end == p.at || strings.Contains(p.text[p.at:end], "\t") {
		return nil
	}
	n := p.node(yaml.ScalarNode, yaml.NodeTagString, 0)
	var folded strings.Builder
	// space is what a single line break folds to, which is nothing after a backslash.
	breaks, space, escapes := 0, "", p.text[p.at] == '"'
	for line := range strings.SplitSeq(p.text[p.at:end], "\n") {
		words := strings.Trim(line, " ")
		switch {
		case breaks == 0, words == "":
		case line[0] != ' ':
			return nil
		case breaks == 1:
			folded.WriteString(space)
		default:
			folded.WriteString(strings.Repeat("\n", breaks-1))
		}
		if breaks++; words != "" {
			breaks, space = 1, " "
			if escapes && (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
				words, space = words[:len(words)-1], ""
			}
			folded.WriteString(words)
		}
		if p.at+len(line) < end {
			p.skipLine()
		}
	}
	p.at = end
	return unquote(n, folded.String())
}

// quoteEnd is the offset after the quoted scalar that starts here, or else here.
func (p *quickParser) quoteEnd() int {
	quote := p.peek(p.at)
	for at := p.at + 1; at < len(p.text); at++ {
		switch c := p.text[at]; {
		case c == '\\' && quote == '"', c == '\'' && quote == c && p.peek(at+1) == c:
			at++
		case c == quote:
			return at + 1
		}
	}
	return p.at
}

// scalarEnd is the offset after the scalar that starts here, or here where none does.
func (p *quickParser) scalarEnd(inFlow bool) int {
	switch p.peek(p.at) {
	case '"', '\'':
		if end := p.quoteEnd(); strings.IndexByte(p.text[p.at:end], '\n') < 0 {
			return end
		}
		return p.at
	case '-', '.':
		if p.atDash() || p.peek(p.at+1) == '\t' || p.at == p.lineStart {
			return p.at
		}
	case '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`':
		return p.at
	}
	return p.plainEnd(p.at, inFlow)
}

// plainEnd is the offset after the last word of plain text on a line. It stops
// at a tab too, where the caller finds nothing that it expects, and declines.
func (p *quickParser) plainEnd(at int, inFlow bool) int {
	text, end := p.text, at
	for ; at < len(text); at++ {
		word := at
		for at < len(text) && !mayEndPlain[text[at]] {
			at++
		}
		if at > word {
			end = at
		}
		switch p.peek(at) {
		case '\n', '\t':
			return end
		case ' ':
			if p.peek(at+1) == '#' {
				return end
			}
			continue
		case ':':
			if inFlow || p.separatedAt(at+1) || text[at+1] == '\t' {
				return end
			}
		default:
			if inFlow {
				return end
			}
		}
		end = at + 1
	}
	return end
}

var mayEndPlain = [256]bool{'\n': true, '\t': true, ' ': true, ':': true, ',': true, '[': true, ']': true, '{': true, '}': true, '?': true}

// continuePlain folds the deeper lines that directly follow a plain scalar into it.
func (p *quickParser) continuePlain(n *yaml.Node, indent int) {
	var folded []byte
	for p.at < len(p.text) && p.text[p.at] == '\n' {
		start := p.at + 1
		for p.peek(start) == ' ' {
			start++
		}
		if start-(p.at+1) <= indent || p.peek(start) == '#' {
			break
		}
		end := p.plainEnd(start, false)
		if end == start {
			break
		}
		if folded == nil {
			folded = []byte(n.Value)
		}
		folded = append(append(folded, ' '), p.text[start:end]...)
		p.skipLine()
		p.at = end
	}
	if folded != nil {
		n.Tag, n.Value = yaml.NodeTagString, string(folded)
	}
}

// unescape reads the common escapes of a double-quoted scalar.
func unescape(text string) (string, bool) {
	var value []byte
	for {
		before, after, found := strings.Cut(text, `\`)
		switch {
		case !found && value == nil:
			return text, true
		case !found:
			return string(append(value, text...)), true
		}
		i := strings.IndexByte(`"\nrt`, after[0])
		if i < 0 {
			return "", false
		}
		value, text = append(append(value, before...), "\"\\\n\r\t"[i]), after[1:]
	}
}

// blockScalar reads a literal or folded scalar in an entry at indent, and moves to the next content.
func (p *quickParser) blockScalar(indent int) *yaml.Node {
	n := p.node(yaml.ScalarNode, yaml.NodeTagString, yaml.LiteralStyle)
	if p.text[p.at] == '>' {
		n.Style = yaml.FoldedStyle
	}
	p.at++
	chomping := p.peek(p.at)
	if chomping == '-' || chomping == '+' {
		p.at++
	}
	if !p.atLineEnd() {
		return nil
	}
	p.skipLine()

	value := make([]byte, 0, 2048) // on the stack, which is enough for most
	column, widestEmpty, breaks, foldable := -1, 0, 0, false
	for ; p.at < len(p.text); p.skipLine() {
		line, _, ended := strings.Cut(p.text[p.at:], "\n")
		spaces := countSpaces(line)
		if !ended {
			return nil
		}
		if spaces == len(line) && (column < 0 || spaces <= column) {
			breaks, widestEmpty = breaks+1, max(widestEmpty, spaces)
			continue
		}
		if column < 0 {
			if line[spaces] == '\t' || indent < spaces && spaces < widestEmpty {
				return nil
			}
			column = max(spaces, indent+1)
		}
		if spaces < column {
			break
		}
		folds := n.Style == yaml.FoldedStyle && line[column] != ' ' && line[column] != '\t'
		if folds && foldable {
			if breaks--; breaks == 0 {
				value = append(value, ' ')
			}
		}
		for ; breaks > 0; breaks-- {
			value = append(value, '\n')
		}
		value = append(value, line[column:]...)
		breaks, foldable = 1, folds
	}
	switch {
	case chomping == '+':
		value = append(value, strings.Repeat("\n", breaks)...)
	case chomping != '-' && len(value) > 0:
		value = append(value, '\n')
	}
	n.Value = string(value)
	p.nextLine()
	return n
}
