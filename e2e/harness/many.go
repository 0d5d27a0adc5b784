package harness

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"testing"
)

// Client is Do over a connection that stays open, for a test that sends thousands of requests.
func (c *Cluster) Client(t testing.TB) *http.Client {
	t.Helper()
	certificates, err := os.ReadFile(c.CertificateAuthority())
	Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificates)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.Token)
		return transport.RoundTrip(request)
	})}
}

// In returns this Helm with a new home, in a namespace that exists. Unlike NewHelm, it runs no program.
func (h *Helm) In(t testing.TB, cluster *Cluster, namespace string) *Helm {
	return &Helm{Major: h.Major, Binary: h.Binary, Namespace: namespace, t: t, cluster: cluster, home: t.TempDir()}
}
