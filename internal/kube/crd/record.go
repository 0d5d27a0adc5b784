package crd

import (
	"fmt"
	"strconv"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Record writes CRDs as a stream that reads back as the same definitions. It has
// what chartshim goes by, without descriptions, and is not meant to be applied.
func Record(definitions ...*Definition) []byte {
	var out []byte
	for _, d := range definitions {
		scope, strategy := "Cluster", "None"
		if d.Namespaced {
			scope = "Namespaced"
		}
		if d.Webhook {
			strategy = "Webhook"
		}
		out = fmt.Appendf(out, "---\napiVersion: %s\nkind: %s\nmetadata: {name: %q}\nspec:\n  group: %q\n  names: {kind: %q, plural: %q}\n  scope: %s\n  conversion: {strategy: %s}\n  versions:\n",
			v1, Kind, d.Name, d.Group, d.Kind, d.Plural, scope, strategy)
		for _, v := range d.Versions {
			out = fmt.Appendf(out, "    - name: %q\n      served: %t\n      storage: %t\n      deprecated: %t\n", v.Name, v.Served, v.Storage, v.Deprecated)
			if v.Schema != nil {
				out = append(appendFlow(append(out, "      schema: {openAPIV3Schema: "...), v.Schema.node()), "}\n"...)
			}
		}
	}
	return out
}

// appendFlow writes a value as YAML on one line. YAML has each of Go's escapes.
func appendFlow(out []byte, n *tree.Node) []byte {
	comma := ""
	switch {
	case n.IsMap():
		out = append(out, '{')
		for key, value := range n.Fields() {
			quoted := strconv.Quote(key)
			if len(quoted) > 1000 { // YAML looks no further than 1024 characters for a key's colon
				quoted = "? " + quoted
			}
			out = appendFlow(append(out, comma+quoted+": "...), value)
			comma = ", "
		}
		return append(out, '}')
	case n.IsList():
		out = append(out, '[')
		for _, item := range n.Items() {
			out = appendFlow(append(out, comma...), item)
			comma = ", "
		}
		return append(out, ']')
	case n.IsString():
		return strconv.AppendQuote(out, n.Value)
	}
	return append(out, n.Canonical()...)
}
