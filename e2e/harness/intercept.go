package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return send(request)
}

// Intercept returns a KUBECONFIG variable that leads to the cluster through handle,
// which passes a request on by calling next.
func (c *Cluster) Intercept(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) string {
	t.Helper()
	target, err := url.Parse(c.URL)
	Check(t, err)
	next := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: roundTripper(c.Do), FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The server closes a request's body once the answer starts, which breaks a transport that still reads it.
		body, _ := io.ReadAll(r.Body) // a killed client's is cut short, and the cluster refuses that
		r.Body = io.NopCloser(bytes.NewReader(body))
		handle(w, r, next)
	}))
	t.Cleanup(server.Close)
	return "KUBECONFIG=" + filepath.Join(Files(t, map[string]string{"config": fmt.Sprintf(kubeconfigFormat, server.URL, "", "")}), "config")
}

// Killed runs `chartshim helm`, and kills it at a point: 0 is before its first
// write to the cluster, 1 after it, 2 before its second, and so on. It waits for
// Helm to end too. reached is false where the run had fewer writes.
func (h *Helm) Killed(t testing.TB, point int, env []string, args ...string) (result Result, reached bool) {
	t.Helper()
	pidFile := filepath.Join(t.TempDir(), "pid")
	var writes atomic.Int32
	kubeconfig := h.cluster.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		isWrite := r.UserAgent() == "chartshim" && r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
		if !isWrite || int(writes.Add(1)) != point/2+1 {
			next.ServeHTTP(w, r)
			return
		}
		if point%2 == 1 {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		text, _ := os.ReadFile(pidFile)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if process, findErr := os.FindProcess(pid); err != nil || findErr != nil || process.Kill() != nil {
			t.Error("the wrapper could not be killed")
		}
	})
	result = h.Program("sh", "-c", `echo $$ >"$0"; exec "$@"`, pidFile, Chartshim(t), "helm").With(args...).
		Env(kubeconfig, "TMPDIR="+t.TempDir()).Env(env...).Run()
	return result, int(writes.Load()) > point/2
}
