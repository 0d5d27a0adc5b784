package patches

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
)

func TestFaultyPatchesAreRefused(t *testing.T) {
	for patch, want := range map[string]string{
		"# nothing":                          "the patch is empty",
		"[]":                                 "the patch is empty",
		"a: b\n---\nc: d":                    "holds one document",
		"a: b\na: c":                         "the patch:2: a key is repeated",
		"spec: {a: !!int b}":                 "kustomize cannot read this YAML",
		"text":                               "neither a mapping",
		"- {op: remove, path: a}":            "needs a path such as",
		"- {op: add, path: /a, value: .inf}": "a number that JSON cannot",
	} {
		if err := (Patch{Patch: patch, Target: &Target{}}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", patch, err, want)
		}
	}
}

func TestPatchesThatCannotApply(t *testing.T) {
	object, err := manifest.Open("in.yaml", []byte("kind: A\nmetadata: {name: a}\nspec: [{text: "+strings.Repeat("x", 1<<20)+"}]\n"))
	if err != nil {
		t.Fatal(err)
	}
	for patch, want := range map[string]string{
		strings.Repeat("- {op: copy, from: /spec, path: /spec/-}\n", 5): "it copies too much",
		"- {op: remove, path: /metadata/name}":                          "it would leave the object with no metadata.name",
	} {
		steps, err := Patch{Patch: patch, Target: &Target{}}.steps()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := steps[0].try(object.Root); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %q", patch, err, want)
		}
	}
}

func TestAnImageMatchesOnlyItsOwnEntry(t *testing.T) {
	for image, want := range map[string]string{"nginx:1": "mirror/web:1", "nginx-exporter:1": "", "?nginx": ""} {
		if got, _ := (Image{Name: "nginx", NewName: "mirror/web"}).rewrite(image); got != want {
			t.Errorf("%s became %q, want %q", image, got, want)
		}
	}
}
