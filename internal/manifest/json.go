package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// jsonParser builds a syntax tree from JSON, of which the YAML parser refuses
// some: "\/", surrogate pairs and long keys.
type jsonParser struct {
	document *Document
	decoder  *json.Decoder
	// start is where the decoder began; at and line are those of the last token.
	start, at, line int
}

func (d *Document) parseJSON(text []byte) (*yaml.Node, error) {
	start := skipBlank(text, 0)
	p := jsonParser{document: d, decoder: json.NewDecoder(bytes.NewReader(text[start:])), start: start, line: 1}
	p.decoder.UseNumber()
	return p.value(0)
}

func (p *jsonParser) token() (json.Token, error) {
	text := p.document.text
	at := p.start + int(p.decoder.InputOffset())
	for at < len(text) && (isSpace(text[at]) || text[at] == ',' || text[at] == ':') {
		at++
	}
	p.line += bytes.Count(text[p.at:at], newline)
	p.at = at
	token, err := p.decoder.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, p.document.errorAt(at, "not valid JSON: it ends too early; is the stream truncated?")
	case err != nil: // its text quotes the input
		return nil, p.document.errorAt(at, "not valid JSON: an unexpected character")
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > p.document.stream.limits.Depth {
		return nil, p.document.errorAt(p.at, p.document.tooDeep())
	}
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.at + 1}
	switch token := token.(type) {
	case string:
		n.Tag, n.Value, n.Style = yaml.NodeTagString, token, yaml.DoubleQuotedStyle
	case json.Delim:
		n.Kind, n.Tag, n.Style = yaml.MappingNode, yaml.NodeTagMap, yaml.FlowStyle
		if token == '[' {
			n.Kind, n.Tag = yaml.SequenceNode, yaml.NodeTagSeq
		}
		for p.decoder.More() {
			child, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.token()
	default:
		n.Value = string(p.document.text[p.at : p.start+int(p.decoder.InputOffset())])
		n.Tag = plainTag(n.Value)
	}
	return n, err
}
