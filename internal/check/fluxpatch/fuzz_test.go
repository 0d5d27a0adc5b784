package fluxpatch

import (
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Read and applied by kustomize's libraries, the patch turns an object into its repair.
func FuzzRenderer(f *testing.F) {
	f.Add("{backend: {serviceName: web, servicePort: 80}}", "{defaultBackend: {service: {name: web, port: {number: 80}}}}")
	f.Add("{env: [{name: A, value: 1}, {name: B}], a/b~c: null}", "{env: [{name: A, value: \"${A}\\n\"}, {name: B, value: 'on'}]}")
	f.Add("{list: [1, 1, 2.5], none: ~}", "{list: [1, 2.5], none: {}}")
	f.Add(`{a: "\x7f"}`, `{a: "\N\uFFFE", "${b}": 1}`)
	f.Add("{args: [a, null]}", "{args: [a]}")
	f.Fuzz(func(t *testing.T, givenSpec, repairedSpec string) {
		given, repaired := objectWith(givenSpec), objectWith(repairedSpec)
		if given == nil || repaired == nil {
			return
		}
		renderer, err := Renderer([]*tree.Node{given}, []*tree.Node{repaired}, nil, nil)
		if err != nil {
			if text := string(given.JSON()); !strings.Contains(text, "[null") && !strings.Contains(text, ",null") {
				t.Fatal(err)
			}
			return
		}
		result := given.JSON()
		for _, text := range renderer.All("kustomize.patches[].patch") {
			if !IsOwn(renderer) || strings.Contains(text.Text(), "${") {
				t.Fatalf("the patch is not marked, or Flux would fill it in:\n%s", text.Text())
			}
			var patch jsonpatch.Patch
			if err = yaml.Unmarshal([]byte(text.Text()), &patch); err == nil {
				result, err = patch.Apply(result)
			}
			if err != nil {
				t.Fatalf("%v in\n%s", err, text.Text())
			}
		}
		if got, err := manifest.Open("result", result); err != nil || got.Root.Essence(nil) != repaired.Essence(nil) {
			t.Errorf("got %s, want %s, %v", result, repaired.JSON(), err)
		}
	})
}

func objectWith(spec string) *tree.Node {
	draft, err := manifest.Open("spec", []byte(spec))
	if err != nil || !draft.Root.IsMap() || len(draft.RepeatedKeys()) > 0 || !json.Valid(draft.Root.JSON()) {
		return nil
	}
	return tree.Map(tree.F("apiVersion", tree.String("v1")), tree.F("kind", tree.String("Widget")), tree.F("spec", draft.Root))
}
