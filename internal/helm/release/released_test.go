package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// The file holds a backup and a rewritten record, as the first release left them on a real server.
func TestAReleasedBackupIsRestored(t *testing.T) {
	var secrets struct{ Items []json.RawMessage }
	text, err := os.ReadFile("testdata/released-secrets.json")
	if err := cmp.Or(err, json.Unmarshal(text, &secrets)); err != nil {
		t.Fatal(err)
	}
	backup, record := secrets.Items[0], secrets.Items[1]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/default/") {
		case "GET secrets":
			fmt.Fprintf(w, `{"items":[%s]}`, record)
		case "GET secrets/chartshim.original.v1.web.v1":
			fmt.Fprintf(w, "%s", backup)
		case "PUT secrets/sh.helm.release.v1.web.v1":
			record, _ = io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s", record)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	client, _ := cluster.NewClient(&rest.Config{Host: server.URL})
	store, _ := NewStore(client, "default", "")
	env := func() (*Release, string) {
		release, err := store.Read(t.Context(), "web")
		if err != nil {
			t.Fatal(err)
		}
		content, err := release.Last().Decode()
		if err != nil {
			t.Fatal(err)
		}
		_, env, _ := strings.Cut(content.Manifest, "env: ")
		return release, env
	}

	release, repaired := env()
	if err := release.Restore(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	if _, restored := env(); repaired != "[{name: A, value: last}]}]}}\n" || restored != "[{name: A, value: first}, {name: A, value: last}]}]}}\n" {
		t.Errorf("the record went from %q to %q", repaired, restored)
	}
}
