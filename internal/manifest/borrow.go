package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// anchorIndex lists, for each name, the documents that may define that anchor.
type anchorIndex map[string][]lender

type lender struct {
	index   int
	anchors func() map[string]*yaml.Node
}

func (s *Stream) indexAnchors() anchorIndex {
	index := anchorIndex{}
	for _, d := range s.Documents {
		if !bytes.ContainsRune(d.text, '&') {
			continue
		}
		anchors := sync.OnceValue(d.definedAnchors)
		for _, name := range namesAfter(d.text, '&') {
			index[name] = append(index[name], lender{d.index, anchors})
		}
	}
	return index
}

// namesAfter returns each name that follows sigil in text, be it YAML or a string.
func namesAfter(text []byte, sigil byte) []string {
	var names []string
	for _, rest := range bytes.Split(text, []byte{sigil})[1:] {
		if name := anchorName(rest); len(name) > 0 {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// definedAnchors returns the document's anchored nodes, with no positions,
// since those would mean nothing in the document that borrows them.
func (d *Document) definedAnchors() map[string]*yaml.Node {
	anchors := map[string]*yaml.Node{}
	if syntax, _, err := d.parse(d.text, &arena{}); err == nil && syntax != nil {
		walkSyntax(syntax, func(n *yaml.Node) {
			n.Line, n.Column = 0, 0
			if n.Anchor != "" {
				anchors[n.Anchor] = n
			}
		})
	}
	return anchors
}

// borrow finds the nearest anchor of a name in the documents above d.
func (d *Document) borrow(name string) *yaml.Node {
	lenders := d.stream.anchors()[name]
	above := sort.Search(len(lenders), func(i int) bool { return lenders[i].index >= d.index })
	for _, l := range slices.Backward(lenders[:above]) {
		if n := l.anchors()[name]; n != nil {
			return n
		}
	}
	return nil
}

// parseBorrowing parses text with the anchors of earlier documents in scope, or returns nil.
func (d *Document) parseBorrowing(text []byte, failure error) *yaml.Node {
	if !strings.Contains(failure.Error(), "unknown anchor") {
		return nil
	}
	// The parser carries anchors from one document into the next, so a document
	// of stand-ins goes first.
	var prelude bytes.Buffer
	names := namesAfter(text, '*')
	for _, name := range names {
		fmt.Fprintf(&prelude, "- &%s 0\n", name)
	}
	prelude.WriteString("---\n")
	decoder := yaml.NewDecoder(bytes.NewReader(append(prelude.Bytes(), text...)))
	var standIns, document yaml.Node
	if decoder.Decode(&standIns) != nil || decoder.Decode(&document) != nil {
		return nil
	}
	isStandIn := map[*yaml.Node]bool{}
	for _, n := range standIns.Content[0].Content {
		isStandIn[n] = true
	}
	syntax, complete := document.Content[0], true
	walkSyntax(syntax, func(n *yaml.Node) {
		if isStandIn[n.Alias] {
			n.Alias = d.borrow(n.Value)
			complete = complete && n.Alias != nil
		}
	})
	if !complete {
		return nil
	}
	annotate(syntax, text, len(names)+1)
	return syntax
}

// walkSyntax visits every node, keys too, and does not follow aliases.
func walkSyntax(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walkSyntax(child, visit)
	}
}
