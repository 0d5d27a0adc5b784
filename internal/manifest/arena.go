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
}

const blockLength = 32

type nodeBlock [blockLength]yaml.Node

var freeBlocks = sync.Pool{New: func() any { return new(nodeBlock) }}

func (a *arena) node() *yaml.Node {
	if a.used == len(a.blocks)*blockLength {
		block, _ := freeBlocks.Get().(*nodeBlock)
		a.blocks = append(a.blocks, block)
	}
	a.used++
	return &a.blocks[len(a.blocks)-1][(a.used-1)%blockLength]
}

// free takes every node back. None may be used again.
func (a *arena) free() {
	for _, block := range a.blocks {
		clear(block[:])
		freeBlocks.Put(block)
	}
	*a = arena{}
}
