package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

func eksCluster(t *testing.T) *harness.Cluster {
	t.Helper()
	return harness.Shared(t, "1.34", "--version=v1.34.3-eks-a5565ad")
}

func versionChart(t *testing.T) string {
	t.Helper()
	return appChart(t, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\nkubeVersion: '>=1.25.0'\n",
		"templates/seen.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: "{{ .Capabilities.KubeVersion.Version }} {{ int .Capabilities.KubeVersion.Minor }}"
`,
	})
}

func TestWrapperShowsChartsAVersionTheyCanRead(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, eksCluster(t), func(t *testing.T, helm *harness.Helm) {
		chart, temporary := versionChart(t), t.TempDir()
		helm.Command("install", "app", chart).Fails("incompatible with Kubernetes")
		helm.Wrapped("install", "app", chart).Env("CHARTSHIM_KEEP_KUBE_VERSION=true").Fails("incompatible with Kubernetes")

		helm.Wrapped("upgrade", "--install", "--wait", "app", chart).Env("TMPDIR=" + temporary).OK()
		wantField(t, helm, "configmap/seen", "{.data.version}", "v1.34.3+build-eks-a5565ad 34")
		wantEmptyFolder(t, temporary)
		wantText(t, helm.Wrapped("template", "app", chart, "--validate").OK(), "v1.34.3+build-eks-a5565ad 34")
	})
}

// EKS announces a minor such as "34+", which no flag makes a server do. So a front does.
func TestWrapperShowsChartsANumericMinor(t *testing.T) {
	t.Parallel()
	cluster := eksCluster(t)
	server, err := url.Parse(cluster.URL)
	harness.Check(t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) },
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.URL.Path != "/version" {
				return cluster.Do(request)
			}
			answer := httptest.NewRecorder()
			fmt.Fprint(answer, `{"gitVersion": "v1.34.3-eks-a5565ad", "major": "1", "minor": "34+"}`)
			return answer.Result(), nil
		}),
	})
	defer front.Close()
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		chart, through := versionChart(t), "HELM_KUBEAPISERVER="+front.URL
		helm.Command("install", "plain", appChart(t, map[string]string{"templates/a.yaml": "{{ fail .Capabilities.KubeVersion.Minor }}"})).Env(through).Fails("34+")
		helm.Wrapped("install", "app", chart).Env(through).OK()
		wantField(t, helm, "configmap/seen", "{.data.version}", "v1.34.3+build-eks-a5565ad 34")
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func wantEmptyFolder(t *testing.T, folder string) {
	t.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 {
		t.Errorf("left in the temporary folder: %v, %v", entries, err)
	}
}

func TestProxyKeepsHelmsCredentials(t *testing.T) {
	t.Parallel()
	cluster := eksCluster(t)
	harness.EachHelm(t, cluster, func(t *testing.T, helm *harness.Helm) {
		chart := versionChart(t)
		helm.Wrapped("install", "app", chart, "--kube-as-user", "nobody").Fails(`User "nobody" cannot`)

		credential := executable(t, fmt.Sprintf(`echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}'`, cluster.Token))
		kubeconfig := filepath.Join(harness.Files(t, map[string]string{"config": fmt.Sprintf(`
clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: %q, interactiveMode: Never}}}]
contexts: [{name: other, context: {cluster: c, user: u, namespace: %s}}]
`, cluster.URL, cluster.CertificateAuthority(), credential, helm.Namespace)}), "config")
		helm.Wrapped("--kubeconfig", kubeconfig, "install", "app", chart).Env("HELM_KUBECONTEXT=other", "HELM_NAMESPACE=").OK()
		wantField(t, helm, "configmap/seen", "{.data.version}", "v1.34.3+build-eks-a5565ad 34")

		// client-go sends an ID token that has not expired without asking its issuer.
		oidc := filepath.Join(harness.Files(t, map[string]string{"config": fmt.Sprintf(`
clusters: [{name: c, cluster: {server: %[1]q, certificate-authority: %[2]q}}]
users: [{name: u, user: {auth-provider: {name: oidc, config: {client-id: e2e, idp-issuer-url: %[1]q, id-token: %[3]q}}}}]
contexts: [{name: oidc, context: {cluster: c, user: u}}]
current-context: oidc
`, cluster.URL, cluster.CertificateAuthority(), cluster.Token)}), "config")
		helm.Wrapped("upgrade", "app", chart).Env("KUBECONFIG=" + oidc).OK()

		helm.Wrapped("upgrade", "app", chart, "--kube-apiserver", cluster.URL, "--kube-token", cluster.Token, "--kube-ca-file", cluster.CertificateAuthority()).
			Env("KUBECONFIG=").OK()
	})
}

// With no controllers a Deployment never gets ready, so --wait holds Helm until the test acts.
func TestProxyWhileHelmWaits(t *testing.T) {
	t.Parallel()
	harness.EachHelm(t, eksCluster(t), func(t *testing.T, helm *harness.Helm) {
		chart, temporary := envChart(t, levelOnce), t.TempDir()
		wrapper := helm.Wrapped("install", "app", chart, "--wait").Env("TMPDIR=" + temporary).Start()
		harness.Eventually(t, "the Deployment", func() bool { return wrapper.Exited() || helm.Kubectl("get", "deployment/web").Run().Code == 0 })

		kubeconfigs, _ := filepath.Glob(filepath.Join(temporary, "*", "*", "kubeconfig"))
		if len(kubeconfigs) != 1 {
			t.Fatalf("kubeconfigs: %v\n%s", kubeconfigs, wrapper.Output())
		}
		if info, err := os.Stat(kubeconfigs[0]); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the kubeconfig is not private: %v, %v", info.Mode(), err)
		}
		proxy := helm.Kubectl("config", "view", "--kubeconfig", kubeconfigs[0], "-o=jsonpath={.clusters[0].cluster.server}").OK()
		if !strings.HasPrefix(proxy, "https://127.0.0.1:") {
			t.Fatalf("the proxy is at %s", proxy)
		}
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		response, err := client.Get(proxy + "/version")
		harness.Check(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusUnauthorized {
			t.Errorf("without the token: %s", response.Status)
		}

		if helm.Major == 4 { // it learns of this through a watch
			helm.Kubectl("patch", "deployment/web", "--subresource=status", "--type=merge", `--patch={"status": {"observedGeneration": 1,
				"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1, "conditions": [
				{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`).OK()
			if code := wrapper.Wait(); code != 0 {
				t.Fatalf("exit %d\n%s", code, wrapper.Output())
			}
		} else {
			harness.Check(t, wrapper.Signal(syscall.SIGTERM))
			if code := wrapper.Wait(); code != 1 {
				t.Errorf("exit %d, want Helm's 1", code)
			}
			wantText(t, wrapper.Output(), "has been cancelled")
			wantText(t, helm.Command("status", "app").OK(), "STATUS: failed") // the proxy outlived the signal
		}
		wantEmptyFolder(t, temporary)
	})
}
