package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// jsonParser builds a syntax tree from JSON, of which the YAML parser refuses
// some: "\/", surrogate pairs and long keys. encoding/json has checked the text:
// its own tokens take several times as long to read.
type jsonParser struct {
	document *Document
	text     string
	nodes    *arena
	at, line int
}

func (d *Document) parseJSON(text []byte, nodes *arena) (*yaml.Node, error) {
	start := skipBlank(text, 0)
	var err error
	if !d.soundJSON || !bytes.Equal(text, d.text) {
		_, err = jsonLength(text[start:])
	}
	if err != nil { // its text quotes the input
		if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, d.errorAt(start+max(int(fault.Offset)-1, 0), "not valid JSON: an unexpected character")
		}
		return nil, d.errorAt(len(text), "not valid JSON: it ends too early; is the stream truncated?")
	}
	p := jsonParser{document: d, text: view(text), nodes: nodes, at: start, line: 1 + bytes.Count(text[:start], newline)}
	return p.value(0)
}

// jsonLength measures the JSON value that text starts with.
func jsonLength(text []byte) (int, error) {
	if json.Valid(text) { // the usual case needs no decoder, which copies the text
		return len(bytes.TrimRight(text, " \t\r\n")), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(new(json.RawMessage))
	return int(decoder.InputOffset()), err
}

// next passes white space and punctuation, and returns the first byte of a value or a closing bracket.
func (p *jsonParser) next() byte {
	for ; isSpace(p.text[p.at]) || p.text[p.at] == ',' || p.text[p.at] == ':'; p.at++ {
		if p.text[p.at] == '\n' {
			p.line++
		}
	}
	return p.text[p.at]
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > p.document.stream.limits.Depth {
		return nil, p.document.errorAt(p.at, p.document.tooDeep())
	}
	if p.nodes.lent == p.document.stream.limits.nodes() {
		return nil, p.document.tooManyNodes(p.at)
	}
	n, start := p.nodes.node(), p.at
	n.Kind, n.Line, n.Column = yaml.ScalarNode, p.line, start+1
	switch p.text[start] {
	case '"':
		n.Tag, n.Style, n.Value = yaml.NodeTagString, yaml.DoubleQuotedStyle, p.quoted()
		return n, nil
	case '{':
		n.Kind, n.Tag, n.Style = yaml.MappingNode, yaml.NodeTagMap, yaml.FlowStyle
	case '[':
		n.Kind, n.Tag, n.Style = yaml.SequenceNode, yaml.NodeTagSeq, yaml.FlowStyle
	default:
		for p.at < len(p.text) && !isSpace(p.text[p.at]) && !strings.ContainsRune(",]}", rune(p.text[p.at])) {
			p.at++
		}
		n.Value = p.text[start:p.at]
		n.Tag = plainTag(n.Value)
		return n, nil
	}
	for p.at++; p.next() != '}' && p.next() != ']'; {
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	p.at++
	return n, nil
}

func (p *jsonParser) quoted() string {
	start, escapes := p.at, false
	for p.at++; p.text[p.at] != '"'; p.at++ {
		if p.text[p.at] == '\\' {
			escapes = true
			p.at++
		}
	}
	p.at++
	if value := p.text[start+1 : p.at-1]; !escapes && utf8.ValidString(value) {
		return value
	}
	var value string
	_ = json.Unmarshal([]byte(p.text[start:p.at]), &value) // it is valid
	return value
}
