package patches

import (
	"bytes"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// A patch fails without quoting the object, or else the edited text means what the patch made.
func FuzzPatch(f *testing.F) {
	const secret = "hunter2"
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web # kept\n  annotations:\nspec:\n  containers:\n    - name: web\n      args: [a, 'on', 010]\n" +
		"      env:\n        - {name: A, value: " + secret + "}\n        - name: A\n      ports:\n        - containerPort: 53\n        - {containerPort: 53, protocol: UDP}\n"
	for _, patch := range []string{
		"- {op: add, path: /metadata/annotations/a~1b, value: \"x\\ny\"}\n- {op: move, from: /spec/containers/0/args, path: /spec/args}",
		`[{"op": "test", "path": "/spec/containers/0/env/0/value", "value": 1e3}]`,
		"- {op: copy, from: /spec, path: /spec/a}\n- {op: remove, path: /spec/containers/0/env/1}",
		"spec:\n  containers:\n    - name: web\n      image: &i yes\n      ports: [{containerPort: 53, name: *i}]\n    - {name: old, $patch: delete}",
		"metadata: {labels: {a: 0x10}, annotations: null}\nspec: {$patch: replace, containers: {}}",
		"$patch: delete", "spec: {a: !!int b}",
	} {
		f.Add(pod, patch)
	}
	f.Fuzz(func(t *testing.T, object, patch string) {
		steps, err := Patch{Patch: patch, Target: &Target{}}.steps()
		if err != nil {
			return
		}
		draft, err := manifest.Open("object", []byte(object))
		if err != nil || draft.Root.Get("kind").Text() == "" || draft.Root.Get("apiVersion").Text() == "" || len(draft.RepeatedKeys()) > 0 {
			return
		}
		given := draft.Root.JSON()
		result, err := steps[0].try(draft.Root)
		if !bytes.Equal(draft.Root.JSON(), given) {
			t.Fatalf("trying changed the object to %s", draft.Root.JSON())
		}
		if err != nil && strings.Contains(err.Error(), secret) && !strings.Contains(patch, secret) {
			t.Fatalf("the error quotes the object: %v", err)
		}
		if result == nil {
			return
		}
		if result.Walk(func(n *tree.Node) {
			if n.Tag == hiddenTag || n.LineComment == lentMark && !strings.Contains(object+patch, lentMark) {
				t.Fatalf("a placeholder stayed in %s", result.JSON())
			}
		}); len(result.JSON()) > 1<<16 {
			return
		}
		graft(draft.Root, result)
		text, err := draft.Bytes()
		if err != nil {
			t.Fatalf("%s cannot be written: %v", result.JSON(), err)
		}
		if written, err := manifest.Open("written", text); err != nil || !tree.Equal(written.Root, result) {
			t.Fatalf("%s is written as\n%s\n%v", result.JSON(), text, err)
		}
	})
}

// An entry that was let through can be used, and changes only what it names.
func FuzzImageEntry(f *testing.F) {
	f.Add("nginx", "nginx:1.25@sha256:0a1b")
	f.Add("localhost:5000/app", "localhost:5000/app")
	f.Add(".*/redis", "bitnami/redis:7")
	f.Add("nginx", "???")
	f.Fuzz(func(t *testing.T, name, image string) {
		entry := Image{Name: name, NewName: "mirror/app"}
		if entry.Validate() != nil {
			return
		}
		now, matched := entry.rewrite(image)
		if tag, renamed := strings.CutPrefix(now, entry.NewName); matched && (!renamed || tag != "" && !strings.ContainsAny(tag[:1], ":@")) {
			t.Errorf("under the name %q, %q became %q", name, image, now)
		}
	})
}
