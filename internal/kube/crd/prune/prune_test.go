package prune

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func asJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func object(properties string) string { return "{type: object, properties: {" + properties + "}}" }

func version(name, spec string) string {
	return "{name: " + name + ", schema: {openAPIV3Schema: " + object("spec: "+spec) + "}}"
}

func crd(apiVersion, spec string) string {
	return "{apiVersion: apiextensions.k8s.io/" + apiVersion + ", spec: {" + spec + "}}"
}

// lost returns the paths, or else the error.
func lost(t *testing.T, oldCRD, newCRD, writeVersion, spec string) string {
	t.Helper()
	pruner, err := New(asJSON(t, oldCRD), asJSON(t, newCRD), "v1", writeVersion)
	if err != nil {
		return err.Error()
	}
	paths, err := pruner.Lost(asJSON(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, status: {ready: true}, spec: "+spec+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(paths, " ")
}

func TestLost(t *testing.T) {
	const keeps = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	none := object("")
	nested := object("a: {type: object, default: {b: [x]}, properties: {b: {type: array, items: {type: string}}, c: {type: integer, default: 1}, d: {type: string}}}")
	for name, c := range map[string]struct{ old, new, spec, want string }{
		"nothing changes":           {object("a: {type: string}"), object("a: {type: string}"), "{a: x}", ""},
		"the outermost, in order":   {keeps, none, "{b: {c: 1}, a: x}", "spec.a spec.b"},
		"in a list":                 {keeps, object("a: {type: array, items: " + none + "}"), "{a: [{}, {b: 1}]}", "spec.a[1].b"},
		"unknown fields are kept":   {object("a: {type: string}"), keeps, "{a: x}", ""},
		"a map becomes a string":    {keeps, object("a: {type: string}"), "{a: {b: x}}", "spec.a.b"},
		"a list becomes a map":      {keeps, object("a: " + object("b: {type: string}")), "{a: [{b: x}]}", "spec.a[0].b"},
		"a scalar changes type":     {object("a: {type: integer}"), object("a: {type: string}"), "{a: 1}", ""},
		"a null":                    {keeps, none, "{a: null}", ""},
		"a zero with no default":    {object("a: {type: boolean}"), none, "{a: false}", "spec.a"},
		"the default":               {object("a: {type: integer, default: 1}"), none, "{a: 1}", ""},
		"not the default":           {object("a: {type: integer, default: 1}"), none, "{a: 2}", "spec.a"},
		"a default in a default":    {nested, none, "{a: {b: [x], c: 1}}", ""},
		"more than the default":     {nested, none, "{a: {b: [x], c: 1, d: x}}", "spec.a"},
		"less than the default":     {nested, none, "{a: {c: 1}}", "spec.a"},
		"another list":              {nested, none, "{a: {b: [x, z], c: 1}}", "spec.a"},
		"a default changes type":    {nested, object("a: {type: string}"), "{a: {b: [x], c: 1}}", ""},
		"a default by a dotted key": {"{type: object, additionalProperties: " + object("c: {type: integer, default: 1}") + "}", "{type: object, additionalProperties: " + none + "}", "{a.b: {c: 1}, d: {c: 2}}", "spec.d.c"},
	} {
		if got := lost(t, crd("v1", "versions: ["+version("v1", c.old)+"]"), crd("v1", "versions: ["+version("v1", c.new)+"]"), "v1", c.spec); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheSchemaThatCounts(t *testing.T) {
	// A CRD that preserves unknown fields need not be structural.
	old := crd("v1beta1", "version: v1, validation: {openAPIV3Schema: {items: [{}, {}]}}")
	two := "versions: [" + version("v1", object("a: {type: string}")) + ", " + version("v2", object("")) + "]"
	shared := "validation: {openAPIV3Schema: " + object("spec: "+object("")) + "}"
	for _, c := range []struct{ crd, version, want string }{
		{crd("v1", two), "v1", ""},
		{crd("v1", two), "v2", "spec.a"},
		{crd("v1", two+", preserveUnknownFields: true"), "v2", ""},
		{crd("v1beta1", "version: v1, "+shared), "v1", ""},
		{crd("v1beta1", "version: v1, preserveUnknownFields: false, "+shared), "v1", "spec.a"},
		{crd("v1beta1", "versions: [{name: v2}], preserveUnknownFields: false, "+shared), "v2", "spec.a"},
		{crd("v1", two), "v3", `the new CRD: it has no version "v3"`},
		{crd("v1", "versions: [{name: v1}]"), "v1", "the new CRD: its version v1 has no schema"},
	} {
		if got := lost(t, old, c.crd, c.version, "{a: x}"); got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.crd, c.version, got, c.want)
		}
	}
}

func TestABrokenObjectIsNotQuoted(t *testing.T) {
	for _, text := range []string{`{"a": 12345e999}`, `[12345]`, `null`} {
		if _, err := new(Pruner).Lost([]byte(text)); err == nil || strings.Contains(err.Error(), "12345") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
