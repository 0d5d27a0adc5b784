package manifest

import (
	"math"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A stream's aliases may expand to Limits.AliasNodes, and further with each byte
// of the stream, so that its cost stays in line with its size.
const (
	nodesPerStreamByte = 1
	textPerStreamByte  = 16
	// textPerAliasNode lets the one flag raise the limit on text too.
	textPerAliasNode = 64
)

// expansion is the size of a node with its aliases written out. The counts are
// floats, which a few hundred bytes of nested aliases cannot overflow.
type expansion struct{ nodes, lines, text float64 }

// add counts a node that stands depth levels further in. Indentation is text too.
func (e *expansion) add(inner expansion, depth int) {
	e.nodes += inner.nodes
	e.lines += inner.lines
	e.text += inner.text + inner.lines*float64(len("  ")*depth)
}

// tallyAliases adds up the aliases in the stream's order, and fails where they pass
// the limit. It parses for itself, so the answer is the same whichever documents
// are read, in whatever order, and however often.
func (s *Stream) tallyAliases() error {
	var length float64
	for _, d := range s.Documents {
		length += float64(len(d.marker) + len(d.text))
	}
	base := float64(s.limits.AliasNodes)
	tally := aliasTally{
		maxNodes: base + length*nodesPerStreamByte,
		maxText:  base*textPerAliasNode + length*textPerStreamByte,
		borrowed: map[*yaml.Node]expansion{},
	}
	for _, d := range s.parts() {
		syntax := d.syntaxWithAliases()
		if syntax == nil {
			continue
		}
		tally.own = map[*yaml.Node]expansion{}
		if alias := tally.firstPastLimit(syntax, 1); alias != nil {
			// A fault of the document's own, such as a self-reference, says more.
			if _, err := (&flattener{document: d}).flatten(syntax); err != nil {
				return err
			}
			return d.errorAt(offset(alias), "the stream's aliases, up to this one, expand to more than the limit for a stream of its size; --max-alias-nodes raises it")
		}
	}
	return nil
}

// syntaxWithAliases returns as much of the document as Parse or Skim can read, or
// nil where it surely has no alias.
func (d *Document) syntaxWithAliases() *yaml.Node {
	isAnchor := func(name string) bool { return d.stream.anchors()[name] != nil }
	if !slices.ContainsFunc(namesAfter(d.text, '*'), isAnchor) {
		return nil
	}
	syntax, _, err := d.parse(d.text, &arena{})
	if err != nil {
		syntax, _, _ = d.parse(crdHead(d.text), &arena{})
	}
	return syntax
}

type aliasTally struct {
	total             expansion
	maxNodes, maxText float64
	// These hold the anchors that are measured. A document's own go with its tree.
	own, borrowed map[*yaml.Node]expansion
}

// firstPastLimit adds the aliases in n to the total, and returns the one that is too many, or nil.
func (t *aliasTally) firstPastLimit(n *yaml.Node, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		if t.total.add(t.measure(n), depth); t.total.nodes > t.maxNodes || t.total.text > t.maxText {
			return n
		}
	}
	for _, child := range n.Content {
		if alias := t.firstPastLimit(child, depth+1); alias != nil {
			return alias
		}
	}
	return nil
}

func (t *aliasTally) measure(n *yaml.Node) expansion {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	known := t.own
	if offset(n) < 0 {
		known = t.borrowed
	}
	if size, found := known[n]; found {
		return size
	}
	if n.Anchor != "" {
		known[n] = expansion{nodes: math.Inf(1)} // what an alias inside it expands to
	}
	size := expansion{nodes: 1, lines: float64(1 + strings.Count(n.Value, "\n")), text: float64(len(n.Value))}
	for _, child := range n.Content {
		size.add(t.measure(child), 1)
	}
	if n.Anchor != "" {
		known[n] = size
	}
	return size
}
