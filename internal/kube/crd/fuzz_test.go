package crd

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const richSchema = `{type: object, required: [size], properties: {size: {type: integer, minimum: 1, maximum: 9, multipleOf: 2, default: 2}, ` +
	`mode: {type: string, enum: [a, "on"], pattern: '^\w+$', maxLength: 2}, ratio: {type: number, minimum: 0.5, exclusiveMinimum: true}, ` +
	`ips: {type: array, minItems: 1, items: {type: string, format: ipv4}}, data: {type: object, additionalProperties: {type: string, format: byte, nullable: true}}}, ` +
	`oneOf: [{required: [mode]}, {required: [ips]}], not: {required: [ratio, data]}}`

// A file of CRDs is refused by its line, or else its record reads back as the same definitions.
func FuzzRecord(f *testing.F) {
	f.Add(widgets(v1, "scope: Cluster, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: "+richSchema+"}}, {name: v2beta1, deprecated: true}]"))
	f.Add(widgets(v1beta1, `version: v1, conversion: {strategy: Webhook}, validation: {openAPIV3Schema: {properties: {"a\tb": {default: [1e3, 0x10, ~, yes, "é\N"]}}}}`))
	f.Add("kind: ConfigMap\n---\n" + widgets(v1, "versions: []"))
	f.Add(widgets(v1beta1, "version: v1, validation: {openAPIV3Schema: {properties: {? "+strings.Repeat("a", 1100)+" : {}}}}"))
	f.Fuzz(func(t *testing.T, text string) {
		read, err := File{Name: "crds.yaml", Text: []byte(text)}.All()
		if err != nil {
			if placed, ok := errors.AsType[*manifest.Error](err); !ok || placed.File != "crds.yaml" || placed.Line == 0 {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		if strings.Contains(text, "!!binary") {
			return // it can make a string that is not UTF-8, which no server holds
		}
		recorded := Record(read...)
		again, err := File{Name: "recorded", Text: recorded}.All()
		if err != nil || !slices.EqualFunc(read, again, func(a, b *Definition) bool {
			return a.GroupKind == b.GroupKind && a.Name == b.Name && a.Plural == b.Plural && a.Namespaced == b.Namespaced && a.Webhook == b.Webhook &&
				slices.EqualFunc(a.Versions, b.Versions, func(a, b Version) bool {
					same := tree.Equal(a.Schema.node(), b.Schema.node())
					a.Schema, b.Schema = nil, nil
					return same && a == b
				})
		}) {
			t.Fatalf("%s\nis read back as\n%s\n%v", recorded, Record(again...), err)
		}
	})
}

// What Validate reports, the server's own validator refuses.
func FuzzValidate(f *testing.F) {
	for _, value := range []string{
		`{mode: a}`, `{size: 3, mode: "on", ips: []}`, `{size: 4.0, ips: [10.0.0.1, 010.0.0.1]}`, `{ips: [a], ratio: 0.5}`,
		`{mode: a, data: {a: YQ==, b: null}, stray: 1}`, `{mode: on}`,
	} {
		f.Add(richSchema, value)
	}
	f.Add(`{type: array, maxItems: 1, items: {type: string, anyOf: [{format: ipv6}, {format: hostname}], allOf: [{minLength: 2}]}}`, `["::1"]`)
	f.Add(`{type: number, multipleOf: 2}`, `4.0000000001`)
	f.Fuzz(func(t *testing.T, schemaText, valueText string) {
		written, schemaErr := manifest.Open("schema", []byte(schemaText))
		value, valueErr := manifest.Open("value", []byte(valueText))
		if schemaErr != nil || valueErr != nil || !written.Root.IsMap() || value.Root == nil || len(written.RepeatedKeys())+len(value.RepeatedKeys()) > 0 {
			return
		}
		schema := newSchema(tree.Map(tree.F("properties", tree.Map(tree.F("spec", written.Root)))), false)
		object := tree.Map(tree.F("spec", value.Root))
		given := object.JSON()
		invalid := schema.Validate(object)
		if !bytes.Equal(object.JSON(), given) {
			t.Fatalf("%s became %s", given, object.JSON())
		}
		// That validator overlooks a list where a format is asked for, and takes 97 for an enum's "a".
		invalid = slices.DeleteFunc(invalid, func(m ValidationError) bool {
			isNumber := m.At.IsScalar() && !m.At.IsString()
			return m.At.IsList() && m.Fault == "must be text" || isNumber && strings.HasPrefix(m.Fault, "must be one of")
		})
		theirs, ok := asTheServerHolds(schema)
		if len(invalid) == 0 || !ok {
			return
		}
		for _, field := range schema.Pruned(object) {
			field.Parent.Delete(field.Key.Value)
		}
		var stored any
		if utiljson.Unmarshal(schema.Defaulted(object).JSON(), &stored) == nil && validate.AgainstSchema(theirs, stored, strfmt.Default) == nil {
			t.Errorf("the server takes %s, though %s", given, invalid[0])
		}
	})
}

// asTheServerHolds is false for a schema that no CRD may have, or that the server rewrites for its validator.
func asTheServerHolds(s *Schema) (*spec.Schema, bool) {
	text := s.node().JSON()
	var theirs spec.Schema
	if strings.Contains(string(text), "$ref") || strings.Contains(string(text), intOrString) || json.Unmarshal(text, &theirs) != nil {
		return nil, false
	}
	kept, err := json.Marshal(theirs)
	if err != nil {
		return nil, false
	}
	draft, err := manifest.Open("kept", kept)
	return &theirs, err == nil && tree.Equal(draft.Root, s.node())
}
