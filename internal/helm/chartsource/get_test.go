package chartsource

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestErrorsHoldNoCredentials(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	closed := httptest.NewServer(nil)
	closed.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/moved") {
			http.Redirect(w, r, closed.URL+"/a.tgz?signature=hunter2", http.StatusFound)
			return
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	withLogin := func(address string) string { return strings.Replace(address, "//", "//hunter2:hunter2@", 1) }
	for _, address := range []string{
		withLogin(server.URL) + "/a.tgz?token=hunter2",
		withLogin(closed.URL) + "/a.tgz?token=hunter2",
		server.URL + "/a.tgz?token=a hunter2",
		server.URL + "/moved.tgz",
		strings.Replace(server.URL, "//", "//me:a hunter2@", 1) + "/a.tgz",
		withLogin(strings.Replace(server.URL, "http", "oci", 1)) + "/a:1.0.0",
	} {
		_, asValues := New(Options{}, nil, 3).Get(t.Context(), address)
		_, asChart := Download(t.Context(), address, Options{}, 3)
		_, asRepository := Download(t.Context(), "a", Options{Repository: address}, 3)
		for _, err := range []error{asValues, asChart, asRepository} {
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", address, err)
			}
		}
	}
}

func TestADownloadEndsWithItsContext(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		cancel()
		<-release
	}))
	defer server.Close()
	defer close(release)
	if _, err := Download(ctx, server.URL+"/a.tgz", Options{}, 3); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADownloadIsBounded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		chunk := make([]byte, 1<<20)
		for range maxDownload>>20 + 1 {
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	if _, err := New(Options{}, nil, 3).Get(t.Context(), server.URL); err == nil || !strings.Contains(err.Error(), "exceeds maximum") {
		t.Errorf("got %v", err)
	}
}
