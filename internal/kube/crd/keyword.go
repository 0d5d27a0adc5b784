package crd

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// constraint is one keyword of a schema, with its argument as JSON.
type constraint struct {
	keyword, argument string
	exclusive         bool
}

// validators holds the validator of each constraint. Schemas repeat few of them many times.
var validators sync.Map

// allows reports whether the server's validator passes a decoded JSON value by one keyword of s.
func (s *Schema) allows(keyword string, value any) bool {
	argument := s.get(keyword)
	if keyword == "type" && s.get(intOrString).IsTrue() {
		argument = tree.List(tree.String("integer"), tree.String("string"))
	}
	c := constraint{keyword, string(argument.JSON()),
		keyword == "minimum" && s.get("exclusiveMinimum").IsTrue() || keyword == "maximum" && s.get("exclusiveMaximum").IsTrue()}
	cached, known := validators.Load(c)
	if !known {
		cached = newValidator(keyword, argument, c.exclusive)
		validators.Store(c, cached)
	}
	validator, _ := cached.(*validate.SchemaValidator)
	return validator.Validate(value).IsValid()
}

// newValidator returns nil, which passes all, for a malformed argument.
func newValidator(keyword string, argument *tree.Node, exclusive bool) *validate.SchemaValidator {
	only := asSchema(tree.Map(tree.F(keyword, argument.Clone())))
	only.eachPart(dropUnenforced)
	text := only.node().JSON()
	var schema spec.Schema
	// The validator panics at a reference, which no CRD may have.
	if strings.Contains(string(text), `"$ref":`) || json.Unmarshal(text, &schema) != nil {
		return nil
	}
	schema.ExclusiveMinimum, schema.ExclusiveMaximum = exclusive, exclusive
	return validate.NewSchemaValidator(&schema, nil, "", strfmt.Default)
}

// dropUnenforced removes a format that some servers ignore, and a pattern that none can compile.
func dropUnenforced(s *Schema) {
	if format := s.get("format").Text(); !strfmt.Default.ContainsName(format) || strings.HasPrefix(format, "k8s-") {
		s.node().Delete("format")
	}
	if _, err := regexp.Compile(s.get("pattern").Text()); err != nil {
		s.node().Delete("pattern")
	}
	for _, junctor := range []string{"allOf[]", "anyOf[]", "oneOf[]", "not"} {
		for _, part := range s.node().All(junctor) {
			asSchema(part).eachPart(dropUnenforced)
		}
	}
}
