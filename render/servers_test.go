package render_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/chartshim/chartshim/internal/files/testfiles"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isolate keeps the user's own Helm and Docker settings out of a test.
func isolate(t *testing.T) {
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REPOSITORY_CACHE", "HELM_REGISTRY_CONFIG", "HELM_PLUGINS"} {
		t.Setenv(name, "")
	}
}

var published = []string{"1.2.0", "1.10.0", "2.0.0-rc.1", "0.9.0+b1"}

// repositoryFolder holds an index, and each published version of the chart "db",
// which prints its name and version.
func repositoryFolder(t *testing.T, urlPrefix string) string {
	dir, index := t.TempDir(), "apiVersion: v1\nentries:\n  db:\n"
	for _, version := range published {
		chart, err := loader.Load(testfiles.Write(t, printing("{{ .Chart.Name }}-{{ .Chart.Version }}"), files{"Chart.yaml": chartYAML("db", version)}))
		check(t, err)
		file, err := chartutil.Save(chart, dir)
		check(t, err)
		index += fmt.Sprintf("  - {name: db, version: %s, urls: [%q]}\n", version, urlPrefix+filepath.Base(file))
	}
	testfiles.WriteIn(t, dir, files{"index.yaml": index})
	return dir
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func folder(dir string) http.Handler { return http.FileServer(http.Dir(dir)) }

// guarded lets in only the user "me" with the password "pw".
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "pw" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ociRegistry is the least of the distribution API that a push and a pull need.
type ociRegistry struct {
	mutex   sync.Mutex
	content map[string][]byte
	tags    []string
}

func (o *ociRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	name := path.Base(r.URL.Path)
	switch {
	case r.Method == http.MethodPost:
		w.Header().Set("Location", r.URL.Path+"upload")
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		o.content[digestOf(body)], o.content[name] = body, body
		if strings.Contains(r.URL.Path, "/manifests/") && !strings.HasPrefix(name, "sha256:") {
			o.tags = append(o.tags, name)
		}
		w.WriteHeader(http.StatusCreated)
	case name == "list":
		_ = json.NewEncoder(w).Encode(map[string][]string{"tags": o.tags})
	case o.content[name] == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", fmt.Sprint(len(o.content[name])))
		w.Header().Set("Docker-Content-Digest", digestOf(o.content[name]))
		_, _ = w.Write(o.content[name])
	}
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// startRegistry pushes the published charts with Helm's own client. It returns
// the oci:// URL above them, and the digest of each.
func startRegistry(t *testing.T) (string, map[string]string) {
	host := strings.TrimPrefix(serve(t, guarded(&ociRegistry{content: map[string][]byte{}})), "http://")
	client, err := registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptBasicAuthForHost(host, "me", "pw"))
	check(t, err)
	dir, digests := repositoryFolder(t, ""), map[string]string{}
	for _, version := range published {
		data, err := os.ReadFile(filepath.Join(dir, "db-"+version+".tgz"))
		check(t, err)
		pushed, err := client.Push(data, host+"/charts/db:"+version)
		check(t, err)
		digests[version] = pushed.Manifest.Digest
		if version == "1.2.0" {
			_, err = client.Push(data, host+"/charts/db:latest", registry.PushOptStrictMode(false))
			check(t, err)
		}
	}
	return "oci://" + host + "/charts", digests
}
