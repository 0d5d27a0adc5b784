package chartsource

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/retry"
)

func ociRef(repository, name string) string { return withSlash(repository) + name }

// pull fetches a chart by tag, digest, or the newest tag within a range.
func (c *Client) pull(ctx context.Context, r request) (*archive, error) {
	r.address = Redact(r.address) // a registry takes no credentials in a reference
	packed, err := c.pullOver(ctx, c.options.PlainHTTP, r)
	if !errors.Is(err, http.ErrSchemeMismatch) {
		return packed, err
	}
	// Helm 3 falls back for any host, which sends a password in the clear.
	if !isLoopback(r.address) {
		return nil, fmt.Errorf("%w; if that registry has no TLS, use --plain-http", err)
	}
	return c.pullOver(ctx, true, r)
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

func (c *Client) pullOver(ctx context.Context, plainHTTP bool, r request) (*archive, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	config, err := r.access.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true}
	defer transport.CloseIdleConnections()
	options := []registry.ClientOption{
		registry.ClientOptEnableCache(true),
		registry.ClientOptCredentialsFile(c.options.RegistryConfig),
		registry.ClientOptHTTPClient(&http.Client{Transport: boundTransport{ctx, retry.NewTransport(transport)}}),
	}
	// An index or a chart can name any registry.
	if o := c.options; o.PassCredentials {
		options = append(options, registry.ClientOptBasicAuthAllHosts(o.Username, o.Password))
	} else if c.namedHost != "" {
		options = append(options, registry.ClientOptBasicAuthForHost(c.namedHost, o.Username, o.Password))
	}
	if plainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("registry settings: %w", err)
	}
	// Helm takes only tags that are versions. Flux and Argo CD take any, such as latest.
	if _, err := semver.NewConstraint(r.version); err != nil && r.version != "" {
		tagged, err := client.Resolve(strings.TrimPrefix(r.address, "oci://") + ":" + r.version)
		if err != nil {
			return nil, fmt.Errorf("pull %s: %w", r.address, err)
		}
		r.address, r.version = r.address+"@"+tagged.Digest.String(), ""
	}
	packed, err := c.runDownloader(ctx, r, client)
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", r.address, err)
	}
	return packed, nil
}

// boundTransport gives a context and a size limit to Helm's registry client.
type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request.WithContext(t.ctx))
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDownload)
	}
	return response, err
}

func (r repository) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: r.InsecureSkipTLSVerify} //nolint:gosec // only where the user asked
	if r.CertFile != "" || r.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("client certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if r.CAFile != "" {
		authorities, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", r.CAFile)
		}
	}
	return config, nil
}
