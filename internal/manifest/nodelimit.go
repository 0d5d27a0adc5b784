package manifest

import (
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A node takes hundreds of bytes in memory and as little as two of text, so the
// limit on a document's size alone would let a list such as [1,1,1] take gigabytes.
const bytesPerNode = 20

// nodes is how many keys, values and items a document may be written with.
func (l Limits) nodes() int { return max(l.DocumentBytes, defaultDocumentBytes) / bytesPerNode }

func (d *Document) tooManyNodes(at int) *Error {
	return d.errorAt(min(at, len(d.text)), fmt.Sprintf("the document has more than the limit of %d keys, values and items; --max-document-size raises it by one for each %d bytes",
		d.stream.limits.nodes(), bytesPerNode))
}

// checkPunctuation estimates the nodes of text, since kyaml's parser cannot be stopped
// halfway. It counts what stands inside strings too.
func (d *Document) checkPunctuation(text []byte) error {
	left := d.stream.limits.nodes()
	if 2*len(text) <= left {
		return nil
	}
	for at, c := range text {
		separated := at+1 == len(text) || isSpace(text[at+1])
		switch {
		case c == ',', c == '[', c == '{', c == '-' && separated:
			left--
		case (c == ':' || c == '?') && separated:
			left -= 2
		}
		if left < 0 {
			return d.tooManyNodes(at)
		}
	}
	return nil
}

// checkNodes counts a tree that kyaml has made, which may hold a few times the estimate.
func (d *Document) checkNodes(syntax *yaml.Node) (err error) {
	if syntax == nil {
		return nil
	}
	left := d.stream.limits.nodes()
	walkSyntax(syntax, func(n *yaml.Node) {
		if left--; left == -1 {
			err = d.tooManyNodes(max(offset(n), 0))
		}
	})
	return err
}
