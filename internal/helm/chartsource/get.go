package chartsource

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	downloadTimeout = 2 * time.Minute // Helm's
	maxDownload     = 256 << 20
	// Some repositories answer only a client that names Helm.
	userAgent = "Helm/3 chartshim"
)

// IsURL tells a URL from a path.
func IsURL(ref string) bool {
	scheme, _, ok := strings.Cut(ref, "://")
	return ok && scheme != "" && !strings.ContainsAny(scheme, `/\`)
}

// Redact drops the parts of a URL that can hold a password or a token.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

// Get downloads a file that is not a chart, such as values. It sends no credentials.
func (c *Client) Get(ctx context.Context, address string) ([]byte, error) {
	return c.get(ctx, repository{}, address)
}

func (c *Client) get(ctx context.Context, repo repository, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	if !repo.trusts(address) {
		repo.Username, repo.Password = "", ""
	}
	fetch := c.getWithPlugin
	if scheme, _, _ := strings.Cut(strings.ToLower(address), "://"); scheme == "http" || scheme == "https" {
		fetch = getHTTP
	}
	data, err := fetch(ctx, repo, address)
	if err != nil {
		return nil, fmt.Errorf("fetch %s: %w", Redact(address), withoutURL(err))
	}
	return data, nil
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func getHTTP(ctx context.Context, repo repository, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errBadURL
	}
	request.Header.Set("User-Agent", userAgent)
	if strings.HasSuffix(request.URL.Path, ".tgz") {
		request.Header.Set("Accept", "application/gzip,application/octet-stream")
	}
	if repo.Username != "" && repo.Password != "" {
		request.SetBasicAuth(repo.Username, repo.Password)
	}
	transport, err := repo.transport()
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("it is larger than %d MiB", maxDownload>>20)
	}
	return data, err
}

func (r repository) transport() (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: r.Insecure} //nolint:gosec // only where the user asked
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
	// Some servers send a .tgz as Content-Encoding: gzip, which must not be undone.
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true}, nil
}
