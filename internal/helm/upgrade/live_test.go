package upgrade

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAtRisk(t *testing.T) {
	pod := func(spec string) *tree.Node { return must(manifest.Open("pod", []byte("spec: {"+spec+"}"))).Root }
	container := func(name, body string) string { return "containers: [{name: " + name + ", " + body + "}]" }
	twice := container("web", "env: [{name: A}, {name: B}, {name: A}]")
	for _, c := range []struct{ before, after, want string }{
		{twice, container("web", "env: [{name: A}, {name: B}]"), "env A"},
		{twice, twice, ""},
		{twice, container("web", "env: [{name: B}]"), ""},
		{twice, container("other", "env: [{name: A}]"), ""},
		{container("web", "ports: [{containerPort: 80}, {containerPort: 80}]"), container("web", "ports: [{containerPort: 80}]"), "ports 80"},
		{"imagePullSecrets: [{name: s}, {name: s}], hostAliases: [{ip: a}, {ip: a}]", "imagePullSecrets: [{name: s}], hostAliases: [{ip: a}]", "hostAliases a, imagePullSecrets s"},
	} {
		if got := strings.Join(atRisk(ID{}, pod(c.after), pod(c.before)), ", "); got != c.want {
			t.Errorf("from %s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
		if got := atRisk(ID{Group: "example.com"}, pod(c.after), pod(c.before)); got != nil {
			t.Errorf("a custom resource risks %q", got)
		}
	}
}

func clientOf(server *httptest.Server) *cluster.Client {
	return must(cluster.NewClient(&rest.Config{Host: server.URL}))
}

func dedupeAt(t *testing.T, server *httptest.Server, o *object) error {
	writer := &Writer{Client: clientOf(server), Note: func(string) {}}
	written := must(manifest.Open("written", []byte("{spec: &spec {template: &template {spec: {containers: [{name: web, env: "+twice+"}]}}}, template: *template}"))).Root
	return writer.Write(t.Context(), Repairer{Target: must(capabilities.ForVersion("1.34"))}.dedupeEdit(o, authorship{written: []*tree.Node{written}, adopted: true}))
}

func TestDedupeReadsAgainAfterAConflict(t *testing.T) {
	version := 1
	var patches []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/apis/apps/v1":
			fmt.Fprint(w, `{"resources":[{"name":"deployments/status","kind":"Deployment"},{"name":"deployments","kind":"Deployment","namespaced":true}]}`)
		case r.URL.Path != "/apis/apps/v1/namespaces/prod/deployments/web":
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","resourceVersion":"%d"},"status":{},
				"spec":{"template":{"spec":{"containers":[{"name":"web","env":[{"name":"A","value":"old"},{"name":"A","value":"%[1]d"}]}]}}}}`, version)
		default:
			patches = append(patches, string(must(io.ReadAll(r.Body))))
			if version++; version == 2 {
				w.WriteHeader(http.StatusConflict)
			}
		}
	}))
	defer server.Close()

	if absent := must(readLive(t.Context(), clientOf(server), &object{ID: ID{Kind: "Deployment", Namespace: "prod", Name: "gone"}, apiVersion: "apps/v1"})); absent != nil {
		t.Errorf("found %+v", absent)
	}
	if err := dedupeAt(t, server, &object{ID: ID{Kind: "Deployment", Namespace: "prod", Name: "web"}, apiVersion: "apps/v1"}); err != nil {
		t.Fatal(err)
	}
	const want = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","resourceVersion":"2"},` +
		`"spec":{"template":{"spec":{"containers":[{"name":"web","env":[{"name":"A","value":"2"}]}]}}}}`
	if len(patches) != 2 || patches[1] != want {
		t.Errorf("patches: %s", patches)
	}
}

// A server sends these characters raw. YAML takes the first for a line break, and refuses the others.
func TestDedupeKeepsEveryCharacter(t *testing.T) {
	for _, text := range []string{"a\u0085b", "a\u007fb", "a\u0093b", "a\uffffb"} {
		const template = `{"apiVersion":"v1","kind":"PodTemplate","metadata":{"name":"web"},` +
			`"template":{"spec":{"containers":[{"args":["%[1]s"],"env":[%[2]s{"name":"A","value":"%[1]s"}],"name":"web"}]}}}`
		var patch string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch {
			case r.URL.Path == "/api/v1":
				fmt.Fprint(w, `{"resources":[{"name":"podtemplates","kind":"PodTemplate"}]}`)
			case r.Method == http.MethodGet:
				fmt.Fprintf(w, template, text, `{"name":"A","value":"old"},`)
			default:
				patch = string(must(io.ReadAll(r.Body)))
			}
		}))
		defer server.Close()
		err := dedupeAt(t, server, &object{ID: ID{Kind: "PodTemplate", Name: "web"}, apiVersion: "v1"})
		if want := fmt.Sprintf(template, text, ""); err != nil || patch != want {
			t.Errorf("got  %+q, %v\nwant %+q", patch, err, want)
		}
	}
}
