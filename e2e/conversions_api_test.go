package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// caseDocument is one object of a rule's case, as text.
type caseDocument struct{ source, text, apiVersion, kind, name string }

var caseHeader = regexp.MustCompile(`(?m)^apiVersion: (\S+)\nkind: (\S+)\nmetadata:\n  name: (\S+)`)

func parseCaseDocuments(source, stream string) []caseDocument {
	var documents []caseDocument
	for text := range strings.SplitSeq(stream, "\n---\n") {
		if header := caseHeader.FindStringSubmatch(text); header != nil {
			documents = append(documents, caseDocument{source, strings.TrimSpace(text) + "\n", header[1], header[2], header[3]})
		}
	}
	return documents
}

// caseDocuments returns the input of the cases that match a pattern under testdata/rules.
func caseDocuments(t *testing.T, pattern string) []caseDocument {
	t.Helper()
	paths, err := filepath.Glob(harness.Path("testdata/rules/" + pattern + ".txtar"))
	harness.Check(t, err)
	var documents []caseDocument
	for _, path := range paths {
		archive, err := os.ReadFile(path)
		harness.Check(t, err)
		_, input, _ := strings.Cut(string(archive), "-- in.yaml --\n")
		input, _, _ = strings.Cut(input, "\n-- ")
		documents = append(documents, parseCaseDocuments(filepath.Base(path), input)...)
	}
	if len(documents) == 0 {
		t.Fatalf("no case matches %s", pattern)
	}
	return documents
}

func (d caseDocument) String() string { return d.source + ": " + d.kind + "/" + d.name }

// repaired returns the document as chartshim leaves it, unless chartshim exits 1.
func (d caseDocument) repaired(t *testing.T, args ...string) (caseDocument, bool) {
	t.Helper()
	result := harness.Command(t, harness.Chartshim(t), args...).Stdin(d.text).Run()
	if result.Code == 1 {
		return d, false
	}
	documents := parseCaseDocuments(d.source, result.Stdout)
	if result.Code != 0 || len(documents) != 1 {
		t.Fatalf("%s: exit %d: %s", d, result.Code, result.Stderr)
	}
	return documents[0], true
}

// jsonObject is what the server answers.
type jsonObject = map[string]any

// rawAPI sends manifests as they are written; kubectl would decode and check them first.
type rawAPI struct {
	t       *testing.T
	cluster *harness.Cluster
}

func (a rawAPI) call(method, path, body string) (reply jsonObject, ok bool) {
	a.t.Helper()
	request, err := http.NewRequest(method, a.cluster.URL+path, strings.NewReader(body))
	harness.Check(a.t, err)
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := a.cluster.Do(request)
	harness.Check(a.t, err)
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return jsonObject{"message": response.Status}, false
	}
	return reply, response.StatusCode < http.StatusMultipleChoices
}

// collection returns the path at which a document is created, or "" if its kind is not served.
func (a rawAPI) collection(d caseDocument) string {
	a.t.Helper()
	root := "/apis/" + d.apiVersion
	if d.apiVersion == "v1" {
		root = "/api/v1"
	}
	list, _ := a.call(http.MethodGet, root, "")
	resources, _ := list["resources"].([]any)
	for _, item := range resources {
		resource := item.(jsonObject)
		if name := resource["name"].(string); resource["kind"] == d.kind && !strings.Contains(name, "/") {
			if resource["namespaced"] == true {
				root += "/namespaces/default"
			}
			return root + "/" + name
		}
	}
	return ""
}

// remove deletes an object and waits until it is gone.
func (a rawAPI) remove(path string) {
	a.t.Helper()
	a.call(http.MethodDelete, path+"?propagationPolicy=Background", "")
	harness.Eventually(a.t, "the deletion of "+path, func() bool {
		_, found := a.call(http.MethodGet, path, "")
		return !found
	})
}
