package crd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/json"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ValidationError is a place where the server would refuse an object.
type ValidationError struct {
	// At tells the line. It is no node of the object.
	At *tree.Node
	// Path is the field, and Fault the rest of a sentence about it. Neither holds a value of the object.
	Path, Fault string
}

func (e ValidationError) Error() string { return cmp.Or(e.Path, "the object") + " " + e.Fault }

// Validate reports what the server refuses of an object; the server may refuse
// more, as by a CEL rule. Undeclared fields are Pruned's, and repeated entries
// are left to ListKeys.
func (s *Schema) Validate(object *tree.Node) []ValidationError {
	if s == nil {
		return nil
	}
	object = object.Clone()
	for _, field := range s.Pruned(object) {
		field.Parent.Delete(field.Key.Value)
	}
	object = s.Defaulted(object)
	var value any
	if json.UnmarshalCaseSensitivePreserveInts(object.JSON(), &value) != nil {
		return nil
	}
	var found validationErrors
	found.check(object, value, s, nil)
	// Where status is a subresource, the server ignores what a manifest says of it.
	return slices.DeleteFunc(found, func(e ValidationError) bool { return e.Path == "status" || strings.HasPrefix(e.Path, "status.") })
}

var typeNames = map[string]string{
	"object": "a mapping", "array": "a list", "string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false",
}

// faults word the breach of each keyword, whose argument stands for the verb.
var faults = map[string]string{
	"enum":          "must be one of: %.300s",
	"minProperties": "has too few fields: the least is %s",
	"maxProperties": "has too many fields: the most is %s",
	"minItems":      "has too few items: the least is %s",
	"maxItems":      "has too many items: the most is %s",
	"minLength":     "has too few characters: the least is %s",
	"maxLength":     "has too many characters: the most is %s",
	"pattern":       "must match %.300s",
	"format":        "must have the format %s",
	"minimum":       "is too small: the limit is %s",
	"maximum":       "is too large: the limit is %s",
	"multipleOf":    "must be a multiple of %s",
	"anyOf":         "has none of the forms that the schema allows%.0s",
	"oneOf":         "must have exactly one of the forms that the schema allows%.0s",
	"not":           "has a form that the schema forbids%.0s",
}

type validationErrors []ValidationError

func (v *validationErrors) add(at *tree.Node, path Path, fault string) {
	*v = append(*v, ValidationError{at, path.String(), fault})
}

// check asks the server's validator about one keyword of one value at a time,
// since its own errors quote values, have no line, and come in no fixed order.
func (v *validationErrors) check(n *tree.Node, value any, s *Schema, path Path) {
	if s == nil || n.IsNull() && (s.get("nullable").IsTrue() || s.get("default") != nil || s.get("type") == nil) {
		return
	}
	wanted := typeNames[s.get("type").Text()]
	if s.get(intOrString).IsTrue() {
		wanted = "a whole number or text"
	}
	if wanted != "" && !s.allows("type", value) {
		v.add(n, path, "must be "+wanted)
		return
	}
	for keyword, argument := range s.node().Fields() {
		if fault, ok := faults[keyword]; ok && (keyword != "format" || n.IsString()) && !s.allows(keyword, value) {
			v.add(n, path, fmt.Sprintf(fault, cmp.Or(argument.Text(), strings.Join(argument.Texts(), ", "))))
		}
	}
	switch value := value.(type) {
	case map[string]any:
		v.checkFields(n, value, s, path)
	case []any:
		for i, item := range n.Items() {
			v.check(item, value[i], s.Items(), path.item(i))
		}
	}
	for _, part := range s.get("allOf").Items() {
		v.check(n, value, asSchema(part), path)
	}
}

func (v *validationErrors) checkFields(n *tree.Node, values map[string]any, s *Schema, path Path) {
	for _, key := range s.get("required").Texts() {
		if n.Key(key) == nil {
			v.add(n, path.field(key), "is required")
		}
	}
	for key, field := range n.Fields() {
		if !s.isStandard(key) {
			v.check(field, values[key], s.field(key), path.field(key))
		} else if name := field.Get("name"); name.IsString() {
			v.check(name, name.Value, s.Property(key).Property("name"), path.field(key).field("name"))
		}
	}
}
