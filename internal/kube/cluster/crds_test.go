package cluster

import (
	"io"
	"net/http"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

func TestOnlyAnAnswerMeansNoCRD(t *testing.T) {
	const group, widgets, openAPI = "/apis/example.com", crdsPath + "/widgets.example.com", "/openapi/v3/apis/example.com/v1"
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, text)
		}
	}
	forbidden := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	type answers = map[string]http.HandlerFunc
	for name, c := range map[string]struct {
		answers answers
		want    string
	}{
		"read": {answers{widgets: says(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": {"group": "example.com",
			"names": {"kind": "Widget"}, "versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"properties": {"spec": {}}}}}]}}`)}, "schema"},
		"published":           {answers{widgets: forbidden, openAPI: says(`{"components": {"schemas": {"com.example.v1.Widget": {"properties": {"spec": {}}}}}}`)}, "schema"},
		"no group":            {answers{group: http.NotFound}, "none"},
		"aggregated":          {answers{widgets: http.NotFound}, "none"},
		"group is down":       {answers{group: unavailable}, "error"},
		"version is down":     {answers{group + "/v1": unavailable}, "error"},
		"CRD cannot be read":  {answers{widgets: unavailable}, "error"},
		"CRD is cut short":    {answers{widgets: says(`{"kind": `)}, "error"},
		"no OpenAPI v3 there": {answers{widgets: forbidden, openAPI: http.NotFound}, "error"},
	} {
		if c.answers[group] == nil {
			c.answers[group] = says(`{"versions": [{"groupVersion": "example.com/v1"}]}`)
		}
		d, err := must(NewClient(discoveryServer(t, c.answers))).CRD(t.Context(), lifecycle.GroupKind{Group: "example.com", Kind: "Widget"})
		got := "none"
		if err != nil {
			got = "error"
		} else if d.Schema("v1").Property("spec") != nil {
			got = "schema"
		}
		if got != c.want {
			t.Errorf("%s: got %v and %v, want %s", name, d, err, c.want)
		}
	}
}
