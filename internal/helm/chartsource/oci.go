package chartsource

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/retry"
)

func ociRef(repository, name string) string { return withSlash(repository) + name }

// pull fetches a chart by tag, digest, or the newest tag within a range.
func (c *Client) pull(ctx context.Context, ref, version string, access repository, withProvenance bool) (*archive, error) {
	packed, err := c.pullOver(ctx, c.options.PlainHTTP, ref, version, access, withProvenance)
	if !errors.Is(err, http.ErrSchemeMismatch) {
		return packed, err
	}
	// Helm 3 falls back for any host, which sends a password in the clear.
	if !isLoopback(ref) {
		return nil, fmt.Errorf("%w; if that registry has no TLS, use --plain-http", err)
	}
	return c.pullOver(ctx, true, ref, version, access, withProvenance)
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

func (c *Client) pullOver(ctx context.Context, plainHTTP bool, ref, version string, access repository, withProvenance bool) (*archive, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	parsed, err := url.Parse(ref)
	if err != nil {
		return nil, errBadURL
	}
	transport, err := access.transport()
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()
	options := []registry.ClientOption{
		registry.ClientOptEnableCache(true),
		registry.ClientOptCredentialsFile(c.options.RegistryConfig),
		registry.ClientOptBasicAuth(access.Username, access.Password),
		registry.ClientOptHTTPClient(&http.Client{Transport: boundTransport{ctx, retry.NewTransport(transport)}}),
	}
	if plainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("registry settings: %w", err)
	}
	parsed.User = nil
	ref = parsed.String()
	tagged, err := client.ValidateReference(ref, version, parsed)
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", ref, withoutURL(err))
	}
	pulled, err := client.Pull(strings.TrimPrefix(tagged.String(), "oci://"), registry.PullOptWithProv(withProvenance))
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", tagged, withoutURL(err))
	}
	return &archive{name: archiveName(pulled.Chart.Meta), data: pulled.Chart.Data, provenance: pulled.Prov.Data}, nil
}

// boundTransport gives a context to Helm's registry client, which takes none.
type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(request.WithContext(t.ctx))
}
