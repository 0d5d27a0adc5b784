package crd

import (
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Schema is an OpenAPI schema, or a part of one. A nil Schema takes anything.
type Schema tree.Node

const (
	preserveUnknownFields = "x-kubernetes-preserve-unknown-fields"
	embeddedResource      = "x-kubernetes-embedded-resource"
	intOrString           = "x-kubernetes-int-or-string"
	listType              = "x-kubernetes-list-type"
	listMapKeys           = "x-kubernetes-list-map-keys"
	validations           = "x-kubernetes-validations"
)

// newSchema makes n the schema of a whole object. keepsAll is a CRD's preserveUnknownFields.
func newSchema(n *tree.Node, keepsAll bool) *Schema {
	if !n.IsMap() {
		return nil
	}
	root := (*Schema)(n)
	root.node().Set(embeddedResource, tree.Bool(true))
	root.eachPart(func(s *Schema) {
		s.node().Delete("description", "example", "externalDocs")
		if keepsAll {
			s.node().Set(preserveUnknownFields, tree.Bool(true))
		}
	})
	return root
}

func (s *Schema) eachPart(visit func(*Schema)) {
	if s == nil {
		return
	}
	visit(s)
	for _, property := range s.get("properties").Fields() {
		asSchema(property).eachPart(visit)
	}
	asSchema(s.get("additionalProperties")).eachPart(visit)
	s.Items().eachPart(visit)
}

func asSchema(n *tree.Node) *Schema {
	if !n.IsMap() {
		return nil
	}
	return (*Schema)(n)
}

func (s *Schema) node() *tree.Node { return (*tree.Node)(s) }

func (s *Schema) get(keyword string) *tree.Node { return s.node().Get(keyword) }

// Property returns the schema of a field that is declared by name.
func (s *Schema) Property(name string) *Schema { return asSchema(s.get("properties").Get(name)) }

// Items returns the schema of a list's items.
func (s *Schema) Items() *Schema { return asSchema(s.get("items")) }

// field returns the schema of a field, be it named or one of a dictionary.
func (s *Schema) field(name string) *Schema {
	if property := s.Property(name); property != nil {
		return property
	}
	return asSchema(s.get("additionalProperties"))
}

// isStandard reports whether a field is one that every object has, whatever its schema says.
func (s *Schema) isStandard(name string) bool {
	return (name == "apiVersion" || name == "kind" || name == "metadata") && s.get(embeddedResource).IsTrue()
}

// WantsText reports whether only a string will do.
func (s *Schema) WantsText() bool {
	return s.get("type").Text() == "string" && !s.get(intOrString).IsTrue()
}

// WantsBase64 reports whether that string is to be encoded bytes.
func (s *Schema) WantsBase64() bool { return s.get("format").Text() == "byte" }

// MeansIntOrString reports whether that string is read as a number or a name, though a number is refused.
func (s *Schema) MeansIntOrString() bool { return s.get("format").Text() == "int-or-string" }

// ListKeys reports whether a list's entries have to be unique, and in which
// fields. For a set there are none: the whole entry is the key.
func (s *Schema) ListKeys() (keys []string, unique bool) {
	keys = s.get(listMapKeys).Texts()
	kind := s.get(listType).Text()
	return keys, kind == "set" || kind == "map" && len(keys) > 0
}

// Path leads to a value. It holds keys and indexes, but no value.
type Path []string

func (p Path) field(key string) Path { return append(p, "."+key) }

func (p Path) item(index int) Path { return append(p, "["+strconv.Itoa(index)+"]") }

// String is such as "spec.rules[0].host".
func (p Path) String() string { return strings.TrimPrefix(strings.Join(p, ""), ".") }

// Walk visits each value that has a schema, parents first. It leaves out an
// object's apiVersion, kind and metadata. The path is good only during the visit.
func (s *Schema) Walk(n *tree.Node, visit func(*tree.Node, *Schema, Path)) {
	if s != nil {
		s.walk(n, make(Path, 0, 16), visit)
	}
}

func (s *Schema) walk(n *tree.Node, path Path, visit func(*tree.Node, *Schema, Path)) {
	if s == nil || n.IsNull() {
		return
	}
	visit(n, s, path)
	for key, value := range n.Fields() {
		if !s.isStandard(key) {
			s.field(key).walk(value, path.field(key), visit)
		}
	}
	for i, item := range n.Items() {
		s.Items().walk(item, path.item(i), visit)
	}
}

// Defaulted returns a copy of a value as the server would validate it: with
// defaults filled in, and without the nulls that the schema does not allow.
func (s *Schema) Defaulted(n *tree.Node) *tree.Node {
	n = n.Clone()
	s.Walk(n, func(n *tree.Node, s *Schema, _ Path) {
		n.DeleteFields(func(key string, value *tree.Node) bool {
			return value.IsNull() && s.field(key) != nil && !s.field(key).get("nullable").IsTrue()
		})
		for key, property := range s.get("properties").Fields() {
			if value := property.Get("default"); value != nil && n.Key(key) == nil {
				n.Set(key, detached(value))
			}
		}
	})
	return n
}

// detached copies a value of one document for another, where its place and style would mislead.
func detached(n *tree.Node) *tree.Node {
	fresh := &tree.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		fresh.Content = append(fresh.Content, detached((*tree.Node)(child)).YAML())
	}
	return fresh
}
