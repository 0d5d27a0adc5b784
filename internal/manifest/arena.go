package manifest

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// arena lends out nodes that are all given back at once. Making and collecting
// a tree for each document would otherwise be a large part of a run.
type arena struct {
	blocks []*nodeBlock
	used   int
	lists  []*listBlock
	// spare is what is left of the last of lists.
	spare []*yaml.Node
}

const blockLength = 64

type (
	nodeBlock [blockLength]yaml.Node
	listBlock [4 * blockLength]*yaml.Node
)

var (
	freeBlocks = sync.Pool{New: func() any { return new(nodeBlock) }}
	freeLists  = sync.Pool{New: func() any { return new(listBlock) }}
)

func (a *arena) node() *yaml.Node {
	if a.used == len(a.blocks)*blockLength {
		block, _ := freeBlocks.Get().(*nodeBlock)
		a.blocks = append(a.blocks, block)
	}
	a.used++
	return &a.blocks[len(a.blocks)-1][(a.used-1)%blockLength]
}

// list returns room for a node's children, with no capacity to spare.
func (a *arena) list(length int) []*yaml.Node {
	if length > len(a.spare) {
		if length > blockLength {
			return make([]*yaml.Node, length)
		}
		block, _ := freeLists.Get().(*listBlock)
		a.lists, a.spare = append(a.lists, block), block[:]
	}
	list := a.spare[:length:length]
	a.spare = a.spare[length:]
	return list
}

// free takes every node back. None may be used again.
func (a *arena) free() {
	for i, block := range a.blocks {
		clear(block[:min(blockLength, a.used-i*blockLength)])
		freeBlocks.Put(block)
	}
	for _, block := range a.lists {
		clear(block[:])
		freeLists.Put(block)
	}
	*a = arena{}
}
