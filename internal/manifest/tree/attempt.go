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
	// blocks come from one pool, so that no idle checkpoint keeps the room that a large tree needed.
	blocks []*savedBlock
	count  int
	// children holds each node's Content in turn, which an edit may overwrite.
	children []*yaml.Node
}

// savedNode leaves out the comments and the alias, which no plain tree is read by.
type savedNode struct {
	at                 *yaml.Node
	kind               yaml.Kind
	style              yaml.Style
	tag, value, anchor string
	content            []*yaml.Node
	line, column       int
}

const blockLength = 64

type savedBlock [blockLength]savedNode

var (
	freeCheckpoints = sync.Pool{New: func() any { return new(Checkpoint) }}
	freeBlocks      = sync.Pool{New: func() any { return new(savedBlock) }}
)

// NewCheckpoint notes the state of a tree.
func NewCheckpoint(n *Node) *Checkpoint {
	c, _ := freeCheckpoints.Get().(*Checkpoint)
	c.Save(n)
	return c
}

// Save notes the state of a tree in place of the last one.
func (c *Checkpoint) Save(n *Node) {
	c.count, c.children = 0, c.children[:0]
	c.save(n.YAML())
}

// Release lets another checkpoint reuse this one's memory. Clearing that would cost more than what it keeps alive.
func (c *Checkpoint) Release() {
	for _, block := range c.blocks {
		freeBlocks.Put(block)
	}
	clear(c.blocks)
	c.blocks = c.blocks[:0]
	freeCheckpoints.Put(c)
}

func (c *Checkpoint) node(i int) *savedNode { return &c.blocks[i/blockLength][i%blockLength] }

func (c *Checkpoint) save(n *yaml.Node) {
	if c.count == len(c.blocks)*blockLength {
		block, _ := freeBlocks.Get().(*savedBlock)
		c.blocks = append(c.blocks, block)
	}
	was := c.node(c.count)
	c.count++
	was.at, was.kind, was.style, was.line, was.column = n, n.Kind, n.Style, n.Line, n.Column
	was.tag, was.value, was.anchor, was.content = n.Tag, n.Value, n.Anchor, n.Content
	if len(n.Content) > 0 {
		c.children = append(c.children, n.Content...)
	}
	for _, child := range n.Content {
		c.save(child)
	}
}

// Changed reports whether the tree has been edited since it was saved.
func (c *Checkpoint) Changed() bool {
	children := c.children
	for i, left := 0, c.count; left > 0; i, left = i+1, left-blockLength {
		block := c.blocks[i][:min(left, blockLength)]
		for j := range block {
			was, now := &block[j], block[j].at
			if now.Kind != was.kind || now.Style != was.style || len(now.Content) != len(was.content) || !same(now.Value, was.value) || !same(now.Tag, was.tag) {
				return true
			}
			if count := len(now.Content); count > 0 {
				if !slices.Equal(now.Content, children[:count]) {
					return true
				}
				children = children[count:]
			}
		}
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
	for i := range c.count {
		was := c.node(i)
		*was.at = yaml.Node{
			Kind: was.kind, Style: was.style, Line: was.line, Column: was.column,
			Tag: was.tag, Value: was.value, Anchor: was.anchor, Content: was.content,
		}
		children = children[copy(was.content, children):]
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
