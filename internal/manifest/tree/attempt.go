package tree

import (
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// checkpoint is what each node of a tree held. It is reused, where a clone of
// every edited object would be a fifth of a run's garbage.
type checkpoint struct {
	nodes []savedNode
	// children holds each node's Content in turn, which an edit may overwrite.
	children []*yaml.Node
}

type savedNode struct {
	at  *yaml.Node
	was yaml.Node
}

var freeCheckpoints = sync.Pool{New: func() any { return new(checkpoint) }}

// Attempt runs an edit of n, and where that fails, puts every node back as it was.
func (n *Node) Attempt(edit func(*Node) error) error {
	c, _ := freeCheckpoints.Get().(*checkpoint)
	c.save(n.YAML())
	err := edit(n)
	if err != nil {
		c.restore()
	}
	clear(c.nodes)
	clear(c.children)
	c.nodes, c.children = c.nodes[:0], c.children[:0]
	freeCheckpoints.Put(c)
	return err
}

func (c *checkpoint) save(n *yaml.Node) {
	if len(c.nodes) == cap(c.nodes) {
		c.nodes = slices.Grow(c.nodes, len(c.nodes)) // append grows a long slice in small steps
	}
	c.nodes, c.children = append(c.nodes, savedNode{n, *n}), append(c.children, n.Content...)
	for _, child := range n.Content {
		c.save(child)
	}
}

func (c *checkpoint) restore() {
	children := c.children
	for i := range c.nodes {
		saved := &c.nodes[i]
		*saved.at = saved.was
		children = children[copy(saved.at.Content, children):]
	}
}
