package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// quickParser is a shortcut for the everyday YAML that charts render, which it
// reads several times faster than kyaml. It gives exactly kyaml's tree, or
// declines: anchors, tags, CRLF, stray tabs and every error are left to kyaml.
// Its methods decline by returning nil.
type quickParser struct {
	text string
	position
	// indent is the column of at, once nextLine has found content, or -1 at the end.
	indent int
	depth  int
	// irregular is true once there is something that flatten would change or refuse.
	irregular bool

	nodes    *arena
	maxNodes int
	// children holds the children of the collections that are still open.
	children []*yaml.Node
}

// position is the offset to read next, in the line of this number that starts at lineStart.
type position struct{ at, line, lineStart int }

const (
	quickDepth     = 100
	quickKeyLength = 1000 // YAML allows 1024
)

// parseQuickly reports too whether the syntax tree is a plain tree as it stands, but for its depth.
// It stops once it has passed maxNodes.
func parseQuickly(text []byte, nodes *arena, maxNodes int) (syntax *yaml.Node, plain bool) {
	p := quickParser{text: view(text), position: position{line: 1}, nodes: nodes, maxNodes: maxNodes, children: nodes.list(blockLength)[:0]}
	if rest := skipPlainASCII(text); !isPrintable(p.text[len(text)-len(rest):]) {
		return nil, false
	}
	p.nextLine()
	if p.indent < 0 || !p.atKey() {
		return nil, false
	}
	if root := p.collection(); p.indent < 0 {
		return root, !p.irregular
	}
	return nil, false
}

// peek returns the byte at an offset, with the end of the text as a line break.
func (p *quickParser) peek(at int) byte {
	if at < len(p.text) {
		return p.text[at]
	}
	return '\n'
}

func (p *quickParser) separatedAt(at int) bool { return p.peek(at) == ' ' || p.peek(at) == '\n' }

func (p *quickParser) atDash() bool { return p.peek(p.at) == '-' && p.separatedAt(p.at+1) }

func (p *quickParser) skipSpaces() {
	for p.at < len(p.text) && p.text[p.at] == ' ' {
		p.at++
	}
}

func (p *quickParser) skipLine() {
	if p.at < len(p.text) && p.text[p.at] == '\n' {
		p.at++
		p.line, p.lineStart = p.line+1, p.at
	} else if i := strings.IndexByte(p.text[p.at:], '\n'); i >= 0 {
		p.at += i + 1
		p.line, p.lineStart = p.line+1, p.at
	} else {
		p.at = len(p.text)
	}
}

// nextLine moves from the start of a line to the next content.
func (p *quickParser) nextLine() {
	for p.at < len(p.text) {
		p.at += countSpaces(p.text[p.at:])
		if c := p.peek(p.at); c != '\n' && c != '#' {
			p.indent = p.at - p.lineStart
			return
		}
		p.skipLine()
	}
	p.indent = -1
}

// atLineEnd passes spaces, and reports whether at most a comment is left on the line.
func (p *quickParser) atLineEnd() bool {
	p.skipSpaces()
	return p.peek(p.at) == '\n' || p.text[p.at] == '#' && p.text[p.at-1] == ' '
}

// node makes a node that starts here.
func (p *quickParser) node(kind yaml.Kind, tag string, style yaml.Style) *yaml.Node {
	n := p.nodes.node()
	n.Kind, n.Tag, n.Style, n.Line, n.Column = kind, tag, style, p.line, p.at+1
	return n
}

// adopt gives n the children that were read since there were only first.
func (p *quickParser) adopt(n *yaml.Node, first int) *yaml.Node {
	if count := len(p.children) - first; count > 0 {
		n.Content = p.nodes.list(count)
		copy(n.Content, p.children[first:])
		p.irregular = p.irregular || n.Kind == yaml.MappingNode && hasRepeatedKey(n.Content)
		p.children = p.children[:first]
	}
	p.depth--
	return n
}

// collection reads the block mapping or sequence that starts here.
func (p *quickParser) collection() *yaml.Node {
	if p.depth++; p.depth > quickDepth {
		return nil
	}
	indent, first, isSequence := p.indent, len(p.children), p.atDash()
	n := p.node(yaml.MappingNode, yaml.NodeTagMap, 0)
	if isSequence {
		n.Kind, n.Tag = yaml.SequenceNode, yaml.NodeTagSeq
	}
	for p.indent == indent && p.atDash() == isSequence {
		if !isSequence {
			key := p.key(false)
			if key == nil {
				return nil
			}
			p.children = append(p.children, key)
		}
		p.at++ // the dash or the colon
		value := p.value(indent, isSequence)
		if value == nil || p.nodes.lent > p.maxNodes {
			return nil
		}
		p.children = append(p.children, value)
	}
	if p.indent > indent {
		return nil
	}
	return p.adopt(n, first)
}

// key reads up to the colon.
func (p *quickParser) key(inFlow bool) *yaml.Node {
	start := p.at
	key := p.scalar(inFlow)
	if key == nil || p.peek(p.at) != ':' || !p.separatedAt(p.at+1) || p.at-start > quickKeyLength {
		return nil
	}
	p.irregular = p.irregular || key.Tag != yaml.NodeTagString || strings.HasPrefix(key.Value, "\u00a0")
	return key
}

func (p *quickParser) atKey() bool {
	end := p.scalarEnd(false)
	return end > p.at && p.peek(end) == ':'
}

// value reads what follows the colon or dash of an entry at indent, and moves to the next content.
func (p *quickParser) value(indent int, isItem bool) *yaml.Node {
	omittedAt, omittedLine := p.at, p.line
	mayNest := isItem
	if p.endLine() {
		if p.indent < indent || p.indent == indent && (isItem || !p.atDash()) {
			null := p.node(yaml.ScalarNode, yaml.NodeTagNull, 0)
			null.Line, null.Column = omittedLine, omittedAt+1
			return null
		}
		mayNest = true
	}
	if mayNest && (p.atDash() || p.atKey()) {
		p.indent = p.at - p.lineStart
		return p.collection()
	}
	if c := p.text[p.at]; c == '|' || c == '>' {
		return p.blockScalar(indent)
	}
	n := p.inline(false)
	if n == nil {
		return nil
	}
	end := p.position
	if !p.endLine() {
		return nil
	}
	if p.indent > indent && n.Kind == yaml.ScalarNode && n.Style == 0 {
		p.position = end
		if p.continuePlain(n, indent); !p.endLine() {
			return nil
		}
	}
	return n
}

// endLine moves to the next content, unless more than a comment is left on this line.
func (p *quickParser) endLine() bool {
	if !p.atLineEnd() {
		return false
	}
	p.skipLine()
	p.nextLine()
	return true
}

// skipInFlow passes spaces, comments and line breaks. It stops at a line that is not indented, which may be a marker.
func (p *quickParser) skipInFlow() bool { return !p.endLine() || p.indent > 0 }

// inline reads a plain or quoted scalar, or a flow collection.
func (p *quickParser) inline(inFlow bool) *yaml.Node {
	var n *yaml.Node
	var closer byte
	switch p.peek(p.at) {
	case '[':
		n, closer = p.node(yaml.SequenceNode, yaml.NodeTagSeq, yaml.FlowStyle), ']'
	case '{':
		n, closer = p.node(yaml.MappingNode, yaml.NodeTagMap, yaml.FlowStyle), '}'
	case '"', '\'':
		if p.scalarEnd(inFlow) == p.at {
			return p.foldedQuote()
		}
		fallthrough
	default:
		return p.scalar(inFlow)
	}
	if p.depth++; p.depth > quickDepth {
		return nil
	}
	first := len(p.children)
	for p.at++; p.skipInFlow() && p.nodes.lent <= p.maxNodes; {
		if p.peek(p.at) == closer {
			p.at++
			return p.adopt(n, first)
		}
		if closer == '}' {
			key := p.key(true)
			if p.at++; key == nil || !p.skipInFlow() {
				return nil
			}
			p.children = append(p.children, key)
		}
		value := p.inline(true)
		if value == nil || !p.skipInFlow() || p.peek(p.at) != ',' && p.peek(p.at) != closer {
			return nil
		}
		if p.children = append(p.children, value); p.peek(p.at) == ',' {
			p.at++
		}
	}
	return nil
}
