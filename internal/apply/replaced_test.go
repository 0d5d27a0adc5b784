package apply

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/chartshim/chartshim/internal/kube/cluster"
	"github.com/chartshim/chartshim/internal/kube/object"
)

// Clusters hold this Secret, so it may not change.
func TestAReplacedObjectIsReadOnlyInItsOwnVersion(t *testing.T) {
	const v1 = "H4sIAAAAAAACA22OOw4CMQxE7+I6CBBdag5ARYMo8nERyCZWElihKHdnQFsAonxje547GQlHLjXkRBogdX3fkqJrSB7BniXmx8Sp" +
		"IUtm4irGMQZSsl8i0MwWkO2FXSPd/1wPRZ6FkwdU0qf+Lf50Hn6aVxtgNJZjfXXjx8WITlyE8pa2cuNxVlTgDM5gdTeef4EgA94AAAA="
	read := func(secretType string) ([]*replaced, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Query().Get("labelSelector") == "owner=chartshim-replaced,name=app" {
				_, _ = io.WriteString(w, `{"items": [{"metadata": {"name": "copy"}, "type": "`+secretType+`", "data": {"replaced": "`+v1+`"}}]}`)
			} else {
				_, _ = io.WriteString(w, `{"groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true}]}`)
			}
		}))
		defer server.Close()
		client, _ := cluster.NewClient(&rest.Config{Host: server.URL})
		return (&Executor{Client: client, Release: object.Release{Name: "app", Namespace: "prod"}}).readReplaced(t.Context())
	}
	all, err := read("chartshim/replaced.v1")
	if err != nil || len(all) != 1 {
		t.Fatal(all, err)
	}
	if got := fmt.Sprintf("%s %s %s %d %+v", all[0], all[0].Namespace, all[0].Object, all[0].Replicas, all[0].Dependents); got !=
		`Deployment/web prod {"kind":"Deployment"} 3 [{APIVersion:v1 Kind:Pod Name:web-0 Labels:map[app:web] Indirect:true}]` {
		t.Errorf("got %s", got)
	}
	// It may be the only copy of a deleted object.
	if _, err := read("chartshim/replaced.v2"); err == nil || !strings.Contains(err.Error(), "a newer chartshim") || strings.Contains(err.Error(), "delete") {
		t.Errorf("got %v", err)
	}
}
