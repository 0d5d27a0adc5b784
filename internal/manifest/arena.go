package manifest

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// arena lends out nodes that are all given back at once. Making and collecting
// a tree for each document would otherwise be a large part of a run.
type arena struct {
	// nodes and lists are the blocks in use, each of which leads to the one before it.
	nodes *nodeBlock
	lists *listBlock
	// lent counts all nodes, and used those of the newest block.
	lent, used int
	// spare is what is left of the newest of lists.
	spare []*yaml.Node
}

const blockLength = 64

type nodeBlock struct {
	nodes    [blockLength]yaml.Node
	previous *nodeBlock
}

type listBlock struct {
	children [3 * blockLength]*yaml.Node
	previous *listBlock
}

var (
	freeBlocks = sync.Pool{New: func() any { return new(nodeBlock) }}
	freeLists  = sync.Pool{New: func() any { return new(listBlock) }}
)

func (a *arena) node() *yaml.Node {
	if a.nodes == nil || a.used == blockLength {
		block, _ := freeBlocks.Get().(*nodeBlock)
		block.previous, a.nodes, a.used = a.nodes, block, 0
	}
	a.lent++
	a.used++
	return &a.nodes.nodes[a.used-1]
}

// list returns room for a node's children, with no capacity to spare.
func (a *arena) list(length int) []*yaml.Node {
	if length > len(a.spare) {
		if length > blockLength {
			return make([]*yaml.Node, length)
		}
		block, _ := freeLists.Get().(*listBlock)
		block.previous, a.lists, a.spare = a.lists, block, block.children[:]
	}
	list := a.spare[:length:length]
	a.spare = a.spare[length:]
	return list
}

// free takes every node back. None may be used again.
func (a *arena) free() {
	for a.nodes != nil {
		block := a.nodes
		clear(block.nodes[:a.used])
		a.nodes, a.used, block.previous = block.previous, blockLength, nil
		freeBlocks.Put(block)
	}
	for a.lists != nil {
		block := a.lists
		a.lists, *block = block.previous, listBlock{}
		freeLists.Put(block)
	}
	*a = arena{}
}

// take lends n zero elements of a slab, which is reused once all of them are given back.
func take[T any](slab *[]T, n int) []T {
	if cap(*slab)-len(*slab) < n {
		*slab = make([]T, 0, max(n, 2*cap(*slab)))
	}
	at := len(*slab)
	*slab = (*slab)[:at+n]
	return (*slab)[at : at+n : at+n]
}

// emptied takes back all that a slab has lent.
func emptied[T any](slab []T) []T {
	clear(slab)
	return slab[:0]
}
