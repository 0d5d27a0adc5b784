package harness

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// servers are the processes behind a Cluster.
type servers struct {
	folder, etcdURL, apiPort string
	etcd, apiServer          *Process
	// deadEnd is the API server's HTTP proxy, and refuses everything: so no
	// conversion webhook or APIService can make it call another host.
	deadEnd *httptest.Server
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: e2e
contexts: [{name: e2e, context: {cluster: e2e, user: e2e}}]
clusters: [{name: e2e, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: e2e, user: {token: %q}}]
`

func (c *Cluster) start(t testing.TB, folder, version string, flags []string) {
	t.Helper()
	ports := freePorts(t, 3)
	peerURL := "http://127.0.0.1:" + ports[0]
	c.folder, c.etcdURL, c.apiPort = folder, "http://127.0.0.1:"+ports[1], ports[2]
	c.URL, c.Kubeconfig = "https://127.0.0.1:"+c.apiPort, c.file("kubeconfig")
	// It has the shape of an ID token, so that it can also stand for one.
	c.Token = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + "." + rand.Text()
	c.deadEnd = httptest.NewServer(http.NotFoundHandler())

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Check(t, err)
	for name, text := range map[string][]byte{
		"accounts.key": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		"tokens.csv":   []byte(c.Token + ",admin,admin,system:masters\n"),
		"kubeconfig":   fmt.Appendf(nil, kubeconfigFormat, c.URL, c.CertificateAuthority(), c.Token),
	} {
		Check(t, os.WriteFile(c.file(name), text, 0o600))
	}

	c.etcd = c.launch(t, Tool(t, "etcd", "etcd"),
		"--data-dir="+c.file("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	c.startAPIServer(t, version, flags)
}

func (c *Cluster) startAPIServer(t testing.TB, version string, flags []string) {
	t.Helper()
	var minor int
	if _, err := fmt.Sscanf(version, "1.%d", &minor); err != nil {
		t.Fatalf("%q is not a release such as 1.34", version)
	}
	args := []string{
		"--etcd-servers=" + c.etcdURL, "--cert-dir=" + c.folder,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + c.apiPort,
		"--service-cluster-ip-range=127.96.0.0/16", "--endpoint-reconciler-type=none",
		"--token-auth-file=" + c.file("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-key-file=" + c.file("accounts.key"), "--allow-privileged",
		// The first two wait for controllers, and the webhooks would call out.
		"--disable-admission-plugins=ServiceAccount,Priority,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
	}
	if minor < 20 {
		args = append(args, "--insecure-port=0")
	} else {
		args = append(args, "--service-account-issuer="+c.URL, "--service-account-signing-key-file="+c.file("accounts.key"))
	}
	c.Version = fmt.Sprint("1.", minor)
	c.apiServer = c.launch(t, Tool(t, "kubernetes-"+c.Version, "kube-apiserver"), append(args, flags...)...)

	Eventually(t, "kube-apiserver "+version, func() bool {
		for _, process := range []*Process{c.etcd, c.apiServer} {
			if process.Exited() {
				lines := strings.Split(process.Output(), "\n")
				t.Fatalf("%s ended:\n%s", process.cmd.Path, strings.Join(lines[max(0, len(lines)-20):], "\n"))
			}
		}
		return c.answers("/readyz") && c.answers("/api/v1/namespaces/default")
	})
}

// launch takes an argument of the form NAME=value as a variable.
func (s *servers) launch(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Env = []string{"HTTP_PROXY=" + s.deadEnd.URL, "HTTPS_PROXY=" + s.deadEnd.URL}
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") && strings.Contains(arg, "=") {
			cmd.Env = append(cmd.Env, arg)
		} else {
			cmd.Args = append(cmd.Args, arg)
		}
	}
	process, err := start(cmd, s.folder)
	Check(t, err)
	return process
}

func (s *servers) stop() {
	for _, process := range []*Process{s.apiServer, s.etcd} {
		if process != nil {
			process.Kill()
		}
	}
	if s.deadEnd != nil {
		s.deadEnd.Close()
	}
}

func (s *servers) file(name string) string { return filepath.Join(s.folder, name) }

// CertificateAuthority is the path of the certificates that vouch for the server.
func (c *Cluster) CertificateAuthority() string { return c.file("apiserver.crt") }

// Do sends a request as the administrator. The caller closes the response's body.
func (c *Cluster) Do(request *http.Request) (*http.Response, error) {
	certificates, err := os.ReadFile(c.CertificateAuthority())
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificates)
	request.Header.Set("Authorization", "Bearer "+c.Token)
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, ResponseHeaderTimeout: time.Minute,
	}
	return transport.RoundTrip(request)
}

func (c *Cluster) answers(path string) bool {
	request, err := http.NewRequest(http.MethodGet, c.URL+path, nil)
	if err != nil {
		return false
	}
	response, err := c.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func freePorts(t testing.TB, count int) []string {
	t.Helper()
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Check(t, err)
		defer listener.Close() // held until all are chosen, so that they differ
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}
