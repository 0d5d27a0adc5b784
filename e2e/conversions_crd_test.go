package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// customResources are bodies for the definitions in the api-version cases, with
// unknown fields and nulls at every level.
var customResources = []struct {
	kind, body string
	refused    bool
}{
	{kind: "Bare", body: `spec: {a: {b: [{c: 1}, null]}, d: null}, other: 1`},
	{kind: "Nothing", body: `spec: {a: 1}, status: {kept: true}`},
	{kind: "Widget", body: `spec: {size: 1, extra: {deep: [{a: 1}]}}, status: {dropped: true}, other: {a: null}`},
	{kind: "Widget", body: `spec: {size: big}`, refused: true},
	{kind: "Shared", body: `spec: {size: 1, extra: 2}`},
	{kind: "Shared", body: `other: 1`, refused: true},
	{kind: "Own", body: `spec: {a: {b: 1}}`},
	{kind: "Sloppy", body: `spec: {size: big, type: a, list: [1, {a: {b: 1}}, null, [{c: 1}]]}`},
	{kind: "Loose", body: `spec: {either: [{a: 1}], extra: 1}`},
	{kind: "Loose", body: `spec: {either: text}`},
	{kind: "Port", body: `ports: [{port: 1, extra: {a: 1}}, {port: 1, protocol: UDP}]`},
	{kind: "Exact", body: `spec: {size: 1, anything: {a: [{b: null}]}, list: [{a: {b: 1}}, null, 2], port: http, mode: bee,
		open: {known: a, more: {deep: {er: 1}}}, closed: {}, byName: {one: {id: null, extra: {a: 1}}},
		rows: [[{a: {b: 1}}]], properties: {a: {b: 1}}, extra: {a: 1}}`},
	{kind: "Exact", body: `spec: {size: 1, anything: null, port: null, mode: null}`},
	{kind: "Exact", body: `spec: {size: 1, anything: [{a: 1}], port: 80}`},
	{kind: "Exact", body: `spec: not an object`},
	{kind: "Exact", body: `spec: null`},
	{kind: "Exact", body: `data: {a: {b: 1}}`},
	{kind: "Exact", body: `data: {}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1}, data: {a: 1}`, refused: true},
	{kind: "Exact", body: `spec: {}`, refused: true},
	{kind: "Exact", body: `spec: {size: 0}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1, port: true}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1, mode: c}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1, mode: 1}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1, closed: {a: 1}}`, refused: true},
	{kind: "Exact", body: `spec: {size: 1, properties: {forbidden: 1}}`, refused: true},
}

// TestCustomResourcesReadBackTheSame stores each under its v1beta1 definition on
// 1.17, and under the converted one on 1.34, both by create and by server-side apply.
func TestCustomResourcesReadBackTheSame(t *testing.T) {
	t.Parallel()
	before, after := rawAPI{t, harness.Start(t, "1.17")}, rawAPI{t, harness.Start(t, "1.34")}
	definitions := caseDocuments(t, "api-version/crd-*")
	defined := map[string]bool{}
	for i, resource := range customResources {
		document := caseDocument{apiVersion: "example.com/v1", kind: resource.kind, name: fmt.Sprint("r", i)}
		if !defined[resource.kind] {
			defined[resource.kind] = true
			old := definitionOf(t, definitions, resource.kind)
			converted, _ := old.repaired(t, "--kube-version=1.34")
			define(before, old, document)
			define(after, converted, document)
		}
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {a: b}}, %s}\n",
			document.apiVersion, document.kind, document.name, strings.Join(strings.Fields(resource.body), " "))

		want := storeResource(before, http.MethodPost, document, text)
		if (want == nil) != resource.refused {
			t.Errorf("1.17 stores %s as %v", text, want)
		}
		for _, method := range []string{http.MethodPost, http.MethodPatch} {
			if got := storeResource(after, method, document, text); !reflect.DeepEqual(got, want) {
				t.Errorf("%s of %s stores\n%v, want\n%v", method, text, got, want)
			}
		}
	}
}

func definitionOf(t *testing.T, definitions []caseDocument, kind string) caseDocument {
	t.Helper()
	for _, definition := range definitions {
		if strings.Contains(definition.text, "kind: "+kind) {
			return definition
		}
	}
	t.Fatalf("no case defines %s", kind)
	return caseDocument{}
}

func define(api rawAPI, definition, resource caseDocument) {
	api.t.Helper()
	if reply, ok := api.call(http.MethodPost, api.collection(definition), definition.text); !ok {
		api.t.Fatalf("%s on %s: %s", definition, api.cluster.Version, reply["message"])
	}
	harness.Eventually(api.t, definition.name, func() bool { return api.collection(resource) != "" })
}

// storeResource returns what is read back, without its metadata, or nil for a refusal.
func storeResource(api rawAPI, method string, resource caseDocument, text string) jsonObject {
	api.t.Helper()
	collection := api.collection(resource)
	item := collection + "/" + resource.name
	path := map[string]string{http.MethodPost: collection, http.MethodPatch: item + "?fieldManager=e2e"}[method]
	if reply, ok := api.call(method, path, text); !ok {
		api.t.Log(api.cluster.Version, method, reply["message"])
		return nil
	}
	stored, _ := api.call(http.MethodGet, item, "")
	api.remove(item)
	delete(stored, "metadata")
	return stored
}
