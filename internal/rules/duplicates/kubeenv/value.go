package kubeenv

import (
	"encoding/binary"
	"math"
	"strings"
)

type valueKind uint8

const (
	// literal is known text.
	literal valueKind = iota
	// fragile is the text of a fragileToken.
	fragile
	// outer is what $(text) gives while the list has not set that name: a value
	// from envFrom, a service variable, or the reference itself.
	outer
	// sourced is what a valueFrom gives, or else fallback, if it is optional.
	sourced
	// joined is two or more parts, none of them empty.
	joined
)

// flatSize is the size up to which a value is reduced to its leaves, so that it
// compares equal however it was put together. A larger one shares its parts,
// which keeps a value that doubles at each step small in memory.
const flatSize = 128

// value is what the process would see, as far as the manifest tells. Values are
// interned: one pointer means the same text on every cluster.
type value struct {
	identity
	id    uint32
	parts []*value
	// size is roughly the length when written out. It saturates.
	size int
}

type identity struct {
	kind     valueKind
	text     string
	fallback *value
}

// values interns the values of one list.
type values map[identity]*value

func (vs values) intern(key identity, size int, parts []*value) *value {
	v := vs[key]
	if v == nil {
		v = &value{identity: key, id: uint32(len(vs)), parts: parts, size: size} //nolint:gosec // bounded by the document's size
		vs[key] = v
	}
	return v
}

func (vs values) leaf(kind valueKind, text string) *value {
	size := len(text)
	if kind == outer {
		size += len("$()")
	}
	return vs.intern(identity{kind: kind, text: text}, size, nil)
}

// source is the value of a valueFrom. fallback is nil for a required one.
func (vs values) source(key string, fallback *value) *value {
	if fallback != nil && fallback.kind == sourced && fallback.text == key {
		return fallback // asking the same source again changes nothing
	}
	return vs.intern(identity{sourced, key, fallback}, len("$(x)"), nil)
}

func (vs values) join(parts []*value) *value {
	var kept []*value
	size := 0
	for _, part := range parts {
		if part.size > 0 {
			kept = append(kept, part)
			size = min(size+part.size, math.MaxInt32/2)
		}
	}
	if size <= flatSize {
		kept = vs.flatten(kept)
	}
	switch len(kept) {
	case 0:
		return vs.leaf(literal, "")
	case 1:
		return kept[0]
	}
	ids := make([]byte, 0, 4*len(kept))
	for _, part := range kept {
		ids = binary.LittleEndian.AppendUint32(ids, part.id)
	}
	return vs.intern(identity{kind: joined, text: string(ids)}, size, kept)
}

// flatten returns the leaves of parts that are flat, with neighbouring literals as one.
func (vs values) flatten(parts []*value) []*value {
	var leaves []*value
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			leaves = append(leaves, vs.leaf(literal, text.String()))
			text.Reset()
		}
	}
	add := func(leaf *value) {
		if leaf.kind == literal {
			text.WriteString(leaf.text)
			return
		}
		flush()
		leaves = append(leaves, leaf)
	}
	for _, part := range parts {
		if part.kind != joined {
			add(part)
		}
		for _, leaf := range part.parts {
			add(leaf)
		}
	}
	flush()
	return leaves
}
