package upgrade

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
)

// Clusters hold what these tests spell out, so none of it may change.

func TestMarksKeepTheirNames(t *testing.T) {
	got := fmt.Sprint(adoptedAnnotation, " ", finishedAnnotation, " ", cededAnnotation, " ", scaleManager)
	if got != "chartshim/adopted.v1 chartshim/finished.v1 chartshim/ceded.v1 chartshim" {
		t.Errorf("got %s", got)
	}
}

func TestTheDigestOfACededFieldStaysTheSame(t *testing.T) {
	value := must(manifest.Open("value", []byte("{b: [1, 0x10, true, null], a: text}"))).Root
	if got := cededDigest(ID{Kind: "Deployment", Namespace: "prod", Name: "web"}, ".spec.x", value); got != "152f2d32934b07d370b02679eaa7513c" {
		t.Errorf("got %s", got)
	}
}

func TestAReplacedObjectIsReadOnlyInItsOwnVersion(t *testing.T) {
	const v1 = "H4sIAAAAAAACA22OOw4CMQxE7+I6CBBdag5ARYMo8nERyCZWElihKHdnQFsAonxje547GQlHLjXkRBogdX3fkqJrSB7BniXmx8Sp" +
		"IUtm4irGMQZSsl8i0MwWkO2FXSPd/1wPRZ6FkwdU0qf+Lf50Hn6aVxtgNJZjfXXjx8WITlyE8pa2cuNxVlTgDM5gdTeef4EgA94AAAA="
	read := func(secretType string) ([]*replaced, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Query().Get("labelSelector") == "owner=chartshim-replaced,name=app" {
				_, _ = io.WriteString(w, `{"items": [{"metadata": {"name": "copy"}, "type": "`+secretType+`", "data": {"replaced": "`+v1+`"}}]}`)
			}
		}))
		defer server.Close()
		return (&Writer{Client: clientOf(server), Name: "app", Namespace: "prod"}).readReplaced(t.Context())
	}
	all := must(read("chartshim/replaced.v1"))
	if got := fmt.Sprintf("%s %s %s %d %+v", all[0].object(), all[0].Namespace, all[0].Object, all[0].Replicas, all[0].Dependents); got !=
		`Deployment/web prod {"kind":"Deployment"} 3 [{APIVersion:v1 Kind:Pod Name:web-0 Labels:map[app:web] Indirect:true}]` {
		t.Errorf("got %s", got)
	}
	// It may be the only copy of a deleted object.
	if _, err := read("chartshim/replaced.v2"); err == nil || !strings.Contains(err.Error(), "a newer chartshim") || strings.Contains(err.Error(), "delete") {
		t.Errorf("got %v", err)
	}
}
