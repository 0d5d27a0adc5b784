package convert

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	preserveUnknown  = "x-kubernetes-preserve-unknown-fields"
	intOrString      = "x-kubernetes-int-or-string"
	embeddedResource = "x-kubernetes-embedded-resource"
	listType         = "x-kubernetes-list-type"
	listMapKeys      = "x-kubernetes-list-map-keys"
	mapType          = "x-kubernetes-map-type"
	celRules         = "x-kubernetes-validations"
)

var (
	schemaTypes = []string{"object", "array", "string", "integer", "number", "boolean"}
	// proseKeywords check nothing.
	proseKeywords = []string{"description", "title", "example", "externalDocs"}
	// refusedKeywords are JSON Schema that Kubernetes knows of and does not support.
	refusedKeywords = []string{"id", "$ref", "additionalItems", "definitions", "dependencies", "patternProperties"}
	schemaKeywords  = []string{
		"type", "description", "properties", "items", "required", "format", "additionalProperties", "enum", "pattern",
		"title", "example", "externalDocs", "default", "nullable", "allOf", "anyOf", "oneOf", "not",
		"maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum", "multipleOf", "maxLength", "minLength",
		"maxItems", "minItems", "uniqueItems", "maxProperties", "minProperties",
		preserveUnknown, intOrString, embeddedResource, listType, listMapKeys, mapType, celRules,
	}
)

// schemaConverter makes a v1beta1 schema structural. Whatever the old schema
// accepted, the new one accepts and stores alike: a check that v1 cannot express
// is dropped, never tightened.
// https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/#specifying-a-structural-schema
type schemaConverter struct {
	*Changes
	// keepUnknown is the old spec.preserveUnknownFields.
	keepUnknown bool
}

// schemaPath names a field of the custom resource. It is linked, so that a deep
// schema does not build a string at each level.
type schemaPath struct {
	parent *schemaPath
	name   string
}

func (p *schemaPath) child(name string) *schemaPath { return &schemaPath{p, name} }

func (p *schemaPath) String() string {
	var names []string
	for ; p != nil; p = p.parent {
		names = append(names, p.name)
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

// unchecked drops a keyword, and with it a check of custom resources.
func (s schemaConverter) unchecked(schema *tree.Node, path *schemaPath, keyword string) {
	s.lost(schema.Key(keyword), "dropped the checks %s, which v1 cannot express", path.child(keyword).String())
	schema.Delete(keyword)
}

func (s schemaConverter) convertRoot(schema *tree.Node) {
	if !schema.IsMap() {
		return
	}
	s.setType(schema, nil, "object")
	schema.Delete("nullable")
	if additional := schema.Get("additionalProperties"); additional != nil && !allowsAnything(additional) {
		s.unchecked(schema, nil, "additionalProperties")
	}
	schema.Delete("additionalProperties")
	s.convertJunctors(schema, nil) // first, as they may declare the fields below

	properties := schema.Get("properties")
	s.requireType(properties, nil, "apiVersion", "string")
	s.requireType(properties, nil, "kind", "string")
	s.requireType(properties, nil, "metadata", "object")
	s.restrictMetadata(properties.Get("metadata"))
	s.convert(schema, nil)
	properties.Get("metadata").Delete(preserveUnknown)
}

// restrictMetadata leaves what v1 lets a schema say of metadata: its name and generateName.
func (s schemaConverter) restrictMetadata(metadata *tree.Node) {
	const text = "dropped the checks of %s, as v1 allows none of metadata but its name"
	path := &schemaPath{name: "metadata"}
	metadata.DeleteFields(func(keyword string, value *tree.Node) bool {
		if keyword == "type" || keyword == "properties" {
			return false
		}
		if !isUnset(value) && keyword != preserveUnknown && keyword != "nullable" &&
			slices.Contains(schemaKeywords, keyword) && !slices.Contains(proseKeywords, keyword) {
			s.lost(value, text, path.child(keyword).String())
		}
		return true
	})
	properties := metadata.Get("properties")
	properties.DeleteFields(func(name string, value *tree.Node) bool {
		if name == "name" || name == "generateName" {
			return false
		}
		s.lost(value, text, path.child(name).String())
		return true
	})
	if properties.Len() == 0 {
		metadata.Delete("properties")
	}
	s.requireType(properties, path, "name", "string")
	s.requireType(properties, path, "generateName", "string")
}

// requireType gives a property, if it is declared, the one type that it can have.
func (s schemaConverter) requireType(properties *tree.Node, path *schemaPath, name, want string) {
	if properties.Key(name) != nil {
		s.setType(properties.Ensure(name), path.child(name), want)
	}
}

func (s schemaConverter) setType(schema *tree.Node, path *schemaPath, want string) {
	given := schema.Get("type")
	if given.Text() == want {
		return
	}
	if !isUnset(given) {
		s.lost(given, "corrected %s, which no object could satisfy", path.child("type").String())
	}
	putFirst(schema, tree.F("type", tree.String(want)))
}

// putFirst keeps a short field from ending up below a long list of properties.
func putFirst(schema *tree.Node, fields ...tree.Field) {
	schema.PutBefore(firstKey(schema, "properties", "items", "additionalProperties").Text(), fields...)
}

func (s schemaConverter) convert(schema *tree.Node, path *schemaPath) {
	s.dropUnsupported(schema, path)
	if given := schema.Get("type"); !isUnset(given) && !slices.Contains(schemaTypes, given.Text()) {
		s.unchecked(schema, path, "type")
	}
	untyped := isUnset(schema.Get("type")) && !schema.Get(intOrString).IsTrue()
	if path != nil {
		s.convertJunctors(schema, path)
	}
	s.convertChildren(schema, path)
	s.relaxListType(schema, path)

	// An untyped field stays untyped: it took any value, and a guess would refuse some.
	kind := schema.Get("type").Text()
	switch {
	case schema.Get(intOrString).IsTrue():
		schema.Delete(preserveUnknown)
	case kind == "" || kind == "object" && s.keepUnknown:
		if !schema.Get(preserveUnknown).IsTrue() {
			putFirst(schema, tree.F(preserveUnknown, tree.Bool(true)))
		}
	case !schema.Get(preserveUnknown).IsTrue():
		schema.Delete(preserveUnknown) // v1 refuses false
	}
	// That included null, which v1 prunes unless it is allowed.
	if untyped && s.keepUnknown && !schema.Get("nullable").IsTrue() {
		putFirst(schema, tree.F("nullable", tree.Bool(true)))
	}
}

func (s schemaConverter) dropUnsupported(schema *tree.Node, path *schemaPath) {
	for _, keyword := range refusedKeywords {
		if !isUnset(schema.Get(keyword)) {
			s.unchecked(schema, path, keyword)
		}
	}
	if schema.Get("uniqueItems").IsTrue() {
		s.unchecked(schema, path, "uniqueItems")
	}
	if !hasValidPattern(schema) {
		s.unchecked(schema, path, "pattern")
	}
	s.dropUnknownKeywords(schema, path)
}

func (s schemaConverter) dropUnknownKeywords(schema *tree.Node, path *schemaPath) {
	schema.DeleteFields(func(keyword string, value *tree.Node) bool {
		if slices.Contains(schemaKeywords, keyword) {
			return false
		}
		s.did(value, "dropped the schema's %s, which the old server ignored", path.child(keyword).String())
		return true
	})
}

func hasValidPattern(schema *tree.Node) bool {
	pattern := schema.Get("pattern").Text()
	if pattern == "" {
		return true
	}
	_, err := syntax.Parse(pattern, syntax.Perl) // all that can fail in regexp.Compile
	return err == nil
}

func (s schemaConverter) convertChildren(schema *tree.Node, path *schemaPath) {
	properties := schema.Get("properties")
	for name, property := range properties.Fields() {
		if property.IsNull() {
			*property = *tree.Map()
		}
		if !property.IsMap() {
			s.fail("the schema of %s is not a mapping: correct its indentation", path.child(name))
			return
		}
		s.convert(property, path.child(name))
	}

	switch additional := schema.Get("additionalProperties"); {
	case additional == nil:
	case additional.IsTrue():
		if s.keepUnknown { // it would keep the fields and prune what is in them
			schema.Delete("additionalProperties")
		}
	case properties.Len() > 0:
		s.unchecked(schema, path, "additionalProperties")
	case additional.IsMap():
		s.convert(additional, path.child("*"))
	}

	if items := schema.Get("items"); items != nil && !items.IsMap() {
		if !isUnset(items) {
			s.unchecked(schema, path, "items")
		}
		schema.Delete("items")
	}
	if schema.Get("type").Text() == "array" {
		schema.Default("items", tree.Map())
	}
	if items := schema.Get("items"); items != nil {
		s.convert(items, path.child("*"))
	}
}

func allowsAnything(additionalProperties *tree.Node) bool {
	return additionalProperties.IsTrue() || additionalProperties.IsMap() && additionalProperties.Len() == 0
}

// relaxListType makes a list atomic where its items cannot be told apart as
// releases since 1.18 demand. To default a key instead would change what is stored.
func (s schemaConverter) relaxListType(schema *tree.Node, path *schemaPath) {
	kind, items := schema.Get(listType).Text(), schema.Get("items")
	if kind != "set" && kind != "map" {
		return
	}
	valid := !items.Get("nullable").IsTrue()
	if kind == "set" {
		inner := items.Get(listType).Text()
		valid = valid && (inner == "" || inner == "atomic") &&
			(items.Get("type").Text() != "object" || items.Get(mapType).Text() == "atomic")
	}
	required := items.Get("required").Texts()
	for _, key := range schema.Get(listMapKeys).Texts() {
		property := items.Get("properties", key)
		valid = valid && !property.Get("nullable").IsTrue() && (property.Get("default") != nil || slices.Contains(required, key))
	}
	if !valid {
		s.lost(schema.Key(listType), "the items of %s have no sure key, so server-side apply now replaces that list whole", path.String())
		schema.Delete(listType, listMapKeys)
	}
}
