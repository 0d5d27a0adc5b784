package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// discoveryServer answers as an old API server does. faults replaces some paths' handlers.
func discoveryServer(t *testing.T, faults map[string]http.HandlerFunc) *rest.Config {
	group := func(name string) string {
		return fmt.Sprintf(`{"name": %q, "versions": [{"groupVersion": "%s/v1", "version": "v1"}]}`, name, name)
	}
	answers := map[string]string{
		"/version":             `{"gitVersion": "v1.27.3-eks-a5565ad"}`,
		"/api":                 `{"versions": ["v1"]}`,
		"/api/v1":              `{"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod"}]}`,
		"/apis":                `{"groups": [` + group("apps") + `,` + group("example.com") + `]}`,
		"/apis/apps/v1":        `{"groupVersion": "apps/v1", "resources": [{"name": "deployments/scale", "kind": "Scale"}]}`,
		"/apis/example.com/v1": `{"groupVersion": "example.com/v1", "resources": [{"name": "widgets", "kind": "Widget"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := faults[r.URL.Path]; fault != nil {
			fault(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answers[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestDiscoverListsAsHelmDoes(t *testing.T) {
	target, warnings, err := must(NewClient(discoveryServer(t, nil))).discover(t.Context())
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	want := []string{"apps/v1", "apps/v1/Scale", "example.com/v1", "example.com/v1/Widget", "v1", "v1/Pod"}
	if !slices.Equal(target.APIVersions(), want) || target.ServerVersion() != "v1.27.3-eks-a5565ad" {
		t.Errorf("got %s with %v", target.ServerVersion(), target.APIVersions())
	}
}

func TestDiscoverSurvivesABrokenAggregatedAPI(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{"unavailable": unavailable, "silent": silent} {
		config := discoveryServer(t, map[string]http.HandlerFunc{"/apis/example.com/v1": fault})
		config.Timeout = time.Second
		target, warnings, err := must(NewClient(config)).discover(t.Context())
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "apiservice v1.example.com") || !target.Serves("v1", "Pod") {
			t.Errorf("%s: got %v and %q", name, err, warnings)
		}
	}
}

func TestDiscoverGivesNoPartialTruth(t *testing.T) {
	for path, want := range map[string]string{"/version": "its version", "/apis": "its APIs", "/apis/apps/v1": "for apps/v1"} {
		connection := Connection{Config: discoveryServer(t, map[string]http.HandlerFunc{path: unavailable}), Context: "prod"}
		if _, _, err := connection.Discover(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `context "prod"`) {
			t.Errorf("%s: got %v", path, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupt := func(w http.ResponseWriter, r *http.Request) { cancel(); silent(w, r) }
	if _, _, err := must(NewClient(discoveryServer(t, map[string]http.HandlerFunc{"/apis/example.com/v1": interrupt}))).discover(ctx); err == nil {
		t.Error("an interrupted discovery gave a target")
	}
}
