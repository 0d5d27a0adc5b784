package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func TestWrapperSendsAPasswordOnlyWhereHelmWould(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, harness.Shared(t, "1.34"), func(t *testing.T, helm *harness.Helm) {
		directory := t.TempDir()
		files := http.FileServer(http.Dir(directory))
		var sawPassword atomic.Bool
		archives := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				sawPassword.Store(true)
			}
			files.ServeHTTP(w, r)
		}))
		defer archives.Close()
		index := httptest.NewServer(files)
		defer index.Close()
		// Only a chart that chartshim has fetched can have its hook repaired under Helm 3.
		chart := appChart(t, map[string]string{"templates/web.yaml": webDeployment("[]"), "templates/hook.yaml": oldRoleHook("early", "pre-install,pre-upgrade")})
		helm.Command("package", chart, "--destination", directory).OK()
		helm.Command("repo", "index", directory, "--url", archives.URL).OK()
		helm.Command("repo", "add", "other", index.URL).OK()

		from := []string{"app", "--repo", index.URL, "--username", "user", "--password", "hunter2"}
		helm.Wrapped("upgrade", "--install", "named", "other/app", "--dry-run=server").OK()
		helm.Command("repo", "remove", "other").OK()
		helm.Wrapped("install", "app").With(from...).OK()
		if sawPassword.Load() {
			t.Fatal("the archive's host got the repository's password")
		}
		if hooks := helm.Command("get", "hooks", "app").OK(); strings.Contains(hooks, "v1beta1") {
			t.Fatalf("the hook was not repaired:\n%s", hooks)
		}
		helm.Wrapped("upgrade", "app", "--pass-credentials").With(from...).Env("HELM_CONTENT_CACHE=" + t.TempDir()).OK()
		if !sawPassword.Load() {
			t.Fatal("--pass-credentials did not pass them")
		}
	})
}
