package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest"
)

// An uninstall keeps a document that has the resource policy keep. If an adopted CRD had that policy in the
// record, the next upgrade with plain Helm would take it off the live object. So the record holds
// the CRD as the one item of a List that has the policy: an upgrade compares only the item.
const keptList = "apiVersion: v1\nkind: List\nmetadata:\n  annotations:\n    " + object.ResourcePolicyAnnotation + ": keep\n    " +
	object.AdoptedAnnotation + ": \"true\"\nitems:\n-\n"

// Keeping returns a stored manifest in which an uninstall keeps some CRDs.
func Keeping(stored string, crds []string) (string, error) {
	stored, err := withoutMarks(stored)
	if err != nil {
		return "", err
	}
	return mapDocuments(stored, func(comments, body string) string {
		set, _ := object.Parser{}.Parse(engine.File{Text: []byte(body)}) // withoutMarks has read it
		if len(set.Resources) != 1 || !set.Resources[0].Is(object.CRD) || set.Resources[0].Listed || !slices.Contains(crds, set.Resources[0].Name) {
			return comments + body
		}
		return comments + keptList + lineStart.ReplaceAllString(body, "  $1")
	})
}

// WithoutKeeping returns a manifest as its chart has it, for a diff.
func WithoutKeeping(stored string) (string, error) {
	stored, err := withoutMarks(stored)
	if err != nil {
		return "", err
	}
	return mapDocuments(stored, func(comments, body string) string {
		if item, isKept := strings.CutPrefix(body, keptList); isKept {
			body = indent.ReplaceAllString(item, "")
		}
		return comments + body
	})
}

var lineStart, indent = regexp.MustCompile(`(?m)^(.)`), regexp.MustCompile(`(?m)^  `)

// withoutMarks takes the marks of an adoption off the CRDs themselves.
func withoutMarks(stored string) (string, error) {
	if !strings.Contains(stored, object.AdoptedAnnotation) {
		return stored, nil
	}
	text, err := object.Parser{}.Rewrite(engine.File{Name: "a stored manifest", Text: []byte(stored)}, func(o *object.Object) bool {
		if metadata := o.Root.Get("metadata"); o.Is(object.CRD) && !o.Listed && o.Annotation(object.AdoptedAnnotation) != "" {
			if metadata.Get("annotations").Delete(object.AdoptedAnnotation, object.ResourcePolicyAnnotation); metadata.Get("annotations").Len() == 0 {
				metadata.Delete("annotations")
			}
		}
		return true
	})
	return string(text), err
}

// mapDocuments gives edit each document that may be a CRD, split after its opening comments.
func mapDocuments(stored string, edit func(comments, body string) string) (string, error) {
	split, err := manifest.Split("a stored manifest", []byte(stored), manifest.Limits{})
	if err != nil {
		return "", err
	}
	var result strings.Builder
	for _, document := range split.Documents {
		if text := string(document.Text()); strings.Contains(text, object.CRD) {
			before, after, _ := strings.Cut(stored, text)
			comments := openingComments.FindString(text)
			result.WriteString(before + edit(comments, text[len(comments):]))
			stored = after
		}
	}
	return result.String() + stored, nil
}

var openingComments = regexp.MustCompile(`^(?:#.*\n)*`)
