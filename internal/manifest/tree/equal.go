package tree

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Equal reports whether Kubernetes reads a and b as the same JSON: the order of
// fields, quoting and the spelling of numbers do not count.
func Equal(a, b *Node) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() && b.IsNull()
	}
	if a.Kind != b.Kind || len(a.Content) != len(b.Content) {
		return false
	}
	switch a.Kind {
	case yaml.ScalarNode:
		return a.Tag == b.Tag && a.Value == b.Value || a.IsString() == b.IsString() && a.Canonical() == b.Canonical()
	case yaml.MappingNode:
		return equalFields(a, b)
	}
	return slices.EqualFunc(a.Content, b.Content, func(x, y *yaml.Node) bool { return Equal((*Node)(x), (*Node)(y)) })
}

func equalFields(a, b *Node) bool {
	var places map[string]int // made only where the order differs
	for i := 0; i < len(a.Content); i += 2 {
		key, j := a.Content[i].Value, i
		if b.Content[j].Value != key {
			if places == nil {
				places = make(map[string]int, b.Len())
				for k := 0; k < len(b.Content); k += 2 {
					places[b.Content[k].Value] = k
				}
			}
			var found bool
			if j, found = places[key]; !found {
				return false
			}
		}
		if !Equal((*Node)(a.Content[i+1]), (*Node)(b.Content[j+1])) {
			return false
		}
	}
	return true
}

// Fingerprint returns a string that two nodes share exactly when they are
// Equal, for use as a map key. It holds their values: never print it.
// Digests of it are stored in clusters, so its form must not change.
func (n *Node) Fingerprint() string { return string(n.appendFingerprint(nil)) }

func (n *Node) appendFingerprint(out []byte) []byte {
	switch {
	case n.IsMap():
		fields := make([]Field, 0, n.Len())
		for i := 0; i < len(n.Content); i += 2 {
			fields = append(fields, Field{(*Node)(n.Content[i]), (*Node)(n.Content[i+1])})
		}
		slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.key.Value, b.key.Value) })
		out = append(out, '{')
		for _, f := range fields {
			out = f.value.appendFingerprint(f.key.appendFingerprint(out))
		}
		return append(out, '}')
	case n.IsList():
		out = append(out, '[')
		for _, item := range n.Content {
			out = (*Node)(item).appendFingerprint(out)
		}
		return append(out, ']')
	case n.IsString():
		out = strconv.AppendInt(append(out, '"'), int64(len(n.Value)), 10)
		return append(append(out, ':'), n.Value...)
	}
	return append(append(append(out, '='), n.Canonical()...), ';')
}

// Defaults maps a field's name to the value that its absence stands for.
type Defaults map[string]*Node

// Essence is a Fingerprint without the fields that are null or say what the
// server would fill in, so that a manifest and its live object compare alike.
func (n *Node) Essence(implied Defaults) string {
	n = n.Clone()
	n.Walk(func(n *Node) {
		n.DeleteFields(func(key string, value *Node) bool {
			return value.IsNull() || value.IsList() && value.Len() == 0 || Equal(value, implied[key])
		})
	})
	return n.Fingerprint()
}
