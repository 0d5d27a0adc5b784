package crd

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func parse(t *testing.T, text string) *tree.Node {
	t.Helper()
	draft, err := manifest.Open("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return draft.Root
}

func widgets(apiVersion, spec string) string {
	return "apiVersion: " + apiVersion + "\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n" +
		"spec: {group: example.com, names: {kind: Widget, plural: widgets}, " + spec + "}\n"
}

func definition(t *testing.T, text string) *Definition {
	t.Helper()
	d, err := Parse(parse(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// specSchema is the schema of an object whose spec has the given one.
func specSchema(t *testing.T, spec string) *Schema {
	t.Helper()
	return newSchema(parse(t, "type: object\nproperties:\n  spec: "+spec), false)
}

func TestVersionsComeBestFirst(t *testing.T) {
	d := definition(t, widgets(v1, `versions: [{name: v1alpha1, served: true}, {name: odd, served: true}, {name: v3, served: true, deprecated: true},
  {name: v1beta2, served: true, storage: true}, {name: v1beta10, served: true}, {name: v4, served: false}, {name: v1, served: true}]`))
	if want := []string{"v1", "v1beta10", "v1beta2", "v1alpha1", "odd", "v3"}; !slices.Equal(d.Served(), want) || d.Storage() != "v1beta2" {
		t.Errorf("serves %v, and stores %s", d.Served(), d.Storage())
	}
}

func TestAnOldCRDPrunesOnlyIfItSaysSo(t *testing.T) {
	const spec = "version: v1, validation: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}"
	for more, want := range map[string]int{"": 0, ", preserveUnknownFields: false": 1} {
		d := definition(t, widgets(v1beta1, spec+more))
		if got := d.Schema("v1").Pruned(parse(t, "spec: {size: 1}")); len(got) != want || d.Storage() != "v1" {
			t.Errorf("with %q it prunes %v", more, got)
		}
	}
}

func TestPruned(t *testing.T) {
	const keeps = "x-kubernetes-preserve-unknown-fields: true"
	for _, c := range []struct{ schema, spec, want string }{
		{"{type: object, properties: {a: {type: string}}}", "{a: x, b: {c: 1}}", "spec.b"},
		{"{type: array, items: {type: object}}", "[{}, {a: 1}]", "spec[1].a"},
		{"{type: object, additionalProperties: {type: object}}", "{a: {b: 1}}", "spec.a.b"},
		{"{type: object, " + keeps + ", properties: {a: {type: object}}}", "{a: {b: 1}, c: {d: 1}}", "spec.a.b"},
		{"{type: array, " + keeps + ", items: {type: object}}", "[{a: 1}]", ""},
		{"{type: object, x-kubernetes-embedded-resource: true}", "{kind: A, metadata: {name: a}, b: 1}", "spec.b"},
		{"{type: object}", "{metadata: {}}", "spec.metadata"},
		{"{type: string}", "{a: 1}", ""},
		{"{type: object, properties: {env: {type: array, items: {type: object, properties: {value: {}}}}}}", "{env: [{value: pass,word}]}", "a field of spec.env[0]"},
	} {
		var got []string
		for _, field := range specSchema(t, c.schema).Pruned(parse(t, "kind: Widget\nmetadata: {name: a}\nspec: "+c.spec)) {
			got = append(got, field.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s prunes %v of %s, want %q", c.schema, got, c.spec, c.want)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []struct{ schema, fits, invalid string }{
		{"{type: integer}", "1.0", "1.5"},
		{"{type: number}", "1", `"1"`},
		{"{type: boolean}", "yes", "1"},
		{"{x-kubernetes-int-or-string: true}", "10%", "true"},
		{"{type: integer, minimum: 1, exclusiveMinimum: true}", "2", "1"},
		{"{type: integer, maximum: 1}", "1", "2"},
		{"{type: integer, multipleOf: 2}", "4", "3"},
		{"{type: string, maxLength: 1}", "é", "ab"},
		{"{type: string, pattern: b$}", "ab", "ba"},
		{"{type: string, enum: [a]}", "a", "b"},
		{"{type: string, format: byte}", "YQ==", "a"},
		{"{type: string, anyOf: [{format: ipv4}, {format: ipv6}]}", `"::1"`, "example.com"},
		{"{type: array, minItems: 1}", "[1]", "[]"},
		{"{type: array, items: {type: string}}", "[a]", "[null]"},
		{"{type: object, required: [a, b], properties: {a: {type: string, default: x}, b: {type: string}}}", "{b: x}", "{b: null}"},
		{"{type: object, maxProperties: 1, properties: {a: {type: string}, b: {type: string}}}", "{a: x, b: null, c: x}", "{a: x, b: x}"},
		{"{type: object, properties: {a: {}, b: {}}, oneOf: [{required: [a]}, {required: [b]}]}", "{a: 1}", "{a: 1, b: 1}"},
		{"{type: string, not: {enum: [a]}}", "b", "a"},
		{"{type: string, oneOf: [{format: uuid}, {format: email}]}", "a@b", "a"},
		{"{type: string, format: date-time}", `"2020-01-02T03:04:05Z"`, "today"},
		{"{type: object, allOf: [{required: [a]}], properties: {a: {}}}", "{a: 1}", "{}"},
		// What no server, or not every server, enforces.
		{"{type: string, maxLength: 1, format: k8s-short-name, pattern: '(?=a)', not: {$ref: '#/a'}}", "A", "long"},
		{"{type: integer, anyOf: [{format: int32, maximum: 1}]}", "1", "2"},
	} {
		schema := specSchema(t, c.schema)
		if got := schema.Validate(parse(t, "spec: "+c.fits)); len(got) > 0 {
			t.Errorf("%s refuses %s: %v", c.schema, c.fits, got)
		}
		if got := schema.Validate(parse(t, "spec: "+c.invalid)); len(got) != 1 {
			t.Errorf("%s says of %s: %v", c.schema, c.invalid, got)
		}
	}
}

func TestValidationErrorsQuoteNoValue(t *testing.T) {
	schema := specSchema(t, "{type: string, enum: [a, b], format: uuid, pattern: ^a, maxLength: 1, anyOf: [{enum: [a]}]}")
	const want = "[spec must be one of: a, b spec must have the format uuid spec must match ^a " +
		"spec has too many characters: the most is 1 spec has none of the forms that the schema allows]"
	if got := fmt.Sprint(schema.Validate(parse(t, "spec: hunter2"))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestARecordReadsBackAlike(t *testing.T) {
	d := definition(t, widgets(v1, `scope: Cluster, conversion: {strategy: Webhook}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
  {type: object, description: long, properties: {description: {type: string, pattern: "^\\d\"\n\u0085é", enum: ["1", "on", null], default: 1.5}}}}}]`))
	text := Record(d)
	again, err := In(File{Text: text})(d.GroupKind)
	if err != nil || again == nil || !again.Webhook || again.Namespaced || !tree.Equal(again.Schema("v1").node(), d.Schema("v1").node()) {
		t.Errorf("%v:\n%s", err, text)
	}
	if bytes.Contains(text, []byte("long")) || d.Schema("v1").Property("description") == nil {
		t.Errorf("only descriptions are to be left out:\n%s", text)
	}
}

func TestABrokenCRDIsAnErrorOnlyForItsOwnKind(t *testing.T) {
	find := In(File{Name: "crds.yaml", Text: []byte("kind: Other\n---\n" + widgets(v1, "versions: []"))})
	if d, err := find(lifecycle.GroupKind{Group: "example.com", Kind: "Widget"}); d != nil || err == nil || !strings.Contains(err.Error(), "crds.yaml:3") {
		t.Errorf("got %v and %v", d, err)
	}
	if d, err := find(lifecycle.GroupKind{Group: "example.com", Kind: "Gadget"}); d != nil || err != nil {
		t.Errorf("got %v and %v", d, err)
	}
}

func TestLoad(t *testing.T) {
	folder := t.TempDir()
	if _, err := Load(folder); err == nil || !strings.Contains(err.Error(), "holds no") {
		t.Errorf("an empty folder gives %v", err)
	}
	if _, err := Load(filepath.Join(folder, "absent")); err == nil || !strings.Contains(err.Error(), "cannot read") {
		t.Errorf("an absent file gives %v", err)
	}
	for name, text := range map[string]string{"a.yml": widgets(v1, "versions: [{name: v1}]"), "values.yaml": "a: {{ b }}", "README.md": "kind: CustomResourceDefinition: ["} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if all, err := Load(folder); err != nil || len(all) != 1 {
		t.Errorf("got %v and %v", all, err)
	}
}

func TestAddedNamesWhatOnlyTheNewCRDKeeps(t *testing.T) {
	version := func(name, spec string) string {
		return "{name: " + name + ", served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {" + spec + "}}}}}}"
	}
	old := definition(t, widgets(v1, "versions: ["+version("v1",
		"ports: {type: array, items: {type: object}}, free: {type: object, x-kubernetes-preserve-unknown-fields: true}")+"]"))
	now := definition(t, widgets(v1, "versions: ["+version("v2", "")+", "+version("v1",
		"ports: {type: array, items: {type: object, properties: {name: {}}}}, free: {type: object, properties: {kept: {}}}, size: {}")+"]"))
	if got, want := now.Added(old), []string{"the version v2", "spec.ports[].name", "spec.size"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABareObjectIsNoPublishedSchema(t *testing.T) {
	if Published(parse(t, "type: object")) != nil {
		t.Error("a bare object would prune every field")
	}
	pruned := Published(parse(t, "{type: object, properties: {spec: {type: object}}}")).Pruned(parse(t, "{spec: {}, stray: 1}"))
	if len(pruned) != 1 || pruned[0].Path != "stray" {
		t.Errorf("pruned %v", pruned)
	}
}
