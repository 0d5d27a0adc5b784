package tree

import (
	"slices"
	"sync"
	"unsafe"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Checkpoint is what each node of a tree held. It is reused, where a clone of
// every object would be much of a run's garbage.
type Checkpoint struct {
	nodes []savedNode
	// children holds each node's Content in turn, which an edit may overwrite.
	children []*yaml.Node
}

type savedNode struct {
	at  *yaml.Node
	was yaml.Node
}

var freeCheckpoints = sync.Pool{New: func() any { return new(Checkpoint) }}

// NewCheckpoint notes the state of a tree.
func NewCheckpoint(n *Node) *Checkpoint {
	c, _ := freeCheckpoints.Get().(*Checkpoint)
	c.Save(n)
	return c
}

// Save notes the state of a tree in place of the last one.
func (c *Checkpoint) Save(n *Node) {
	c.nodes, c.children = c.nodes[:0], c.children[:0]
	c.save(n.YAML())
}

// Release lets another checkpoint reuse this one's memory. Clearing that would cost more than what it keeps alive.
func (c *Checkpoint) Release() { freeCheckpoints.Put(c) }

func (c *Checkpoint) save(n *yaml.Node) {
	if len(c.nodes) == cap(c.nodes) {
		c.nodes = slices.Grow(c.nodes, len(c.nodes)) // append grows a long slice in small steps
	}
	c.nodes, c.children = append(c.nodes, savedNode{n, *n}), append(c.children, n.Content...)
	for _, child := range n.Content {
		c.save(child)
	}
}

// Changed reports whether the tree has been edited since it was saved.
func (c *Checkpoint) Changed() bool {
	children := c.children
	for i := range c.nodes {
		now, was := c.nodes[i].at, &c.nodes[i].was
		if now.Kind != was.Kind || now.Style != was.Style || len(now.Content) != len(was.Content) || !same(now.Value, was.Value) || !same(now.Tag, was.Tag) {
			return true
		}
		for j, child := range now.Content {
			if child != children[j] {
				return true
			}
		}
		children = children[len(now.Content):]
	}
	return false
}

// same spares the call that == makes for two strings of one length.
func same(a, b string) bool {
	return len(a) == len(b) && (unsafe.StringData(a) == unsafe.StringData(b) || a == b)
}

// Restore puts every node back as it was.
func (c *Checkpoint) Restore() {
	children := c.children
	for i := range c.nodes {
		saved := &c.nodes[i]
		*saved.at = saved.was
		children = children[copy(saved.at.Content, children):]
	}
}

// Attempt runs an edit of n, and where that fails, puts every node back as it was.
func (n *Node) Attempt(edit func(*Node) error) error {
	c := NewCheckpoint(n)
	defer c.Release()
	err := edit(n)
	if err != nil {
		c.Restore()
	}
	return err
}
