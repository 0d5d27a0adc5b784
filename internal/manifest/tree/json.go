package tree

import "encoding/json"

// JSON returns n as Kubernetes' clients send it.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

func (n *Node) appendJSON(out []byte) []byte {
	switch {
	case n.IsMap():
		out = append(out, '{')
		for i := 0; i < len(n.Content); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = (*Node)(n.Content[i+1]).appendJSON(append(appendQuoted(out, n.Content[i].Value), ':'))
		}
		return append(out, '}')
	case n.IsList():
		out = append(out, '[')
		for i := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = n.Item(i).appendJSON(out)
		}
		return append(out, ']')
	case n.IsString():
		return appendQuoted(out, n.Value)
	}
	return append(out, n.Canonical()...)
}

func appendQuoted(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
