package chartsource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/getter"
)

const (
	downloadTimeout = getter.DefaultHTTPTimeout * time.Second
	maxDownload     = 256 << 20
)

// Get downloads a file that is not a chart, such as values. It sends no credentials.
func (c *Client) Get(ctx context.Context, address string) ([]byte, error) {
	return c.get(ctx, repository{}, address)
}

func (c *Client) get(ctx context.Context, repo repository, address string) ([]byte, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errBadURL
	}
	scheme, err := c.getterFor(ctx, parsed.Scheme)
	if err != nil {
		return nil, err
	}
	data, err := scheme.Get(address, repo.getterOptions(address)...)
	if err != nil {
		return nil, redactError(err, address)
	}
	return data.Bytes(), nil
}

// getterFor looks for a plugin only where Helm has no getter of its own.
func (c *Client) getterFor(ctx context.Context, scheme string) (getter.Getter, error) {
	found, err := getter.Getters().ByScheme(scheme)
	if err == nil {
		return boundGetter{ctx, found}, nil
	}
	if found, err = c.plugins().ByScheme(scheme); err != nil {
		return nil, fmt.Errorf("no Helm downloader plugin serves %s://", scheme)
	}
	return boundGetter{ctx, pluginGetter{found}}, nil
}

// pluginGetter drops the outermost of Helm's errors, which is a dump of the plugin's settings.
type pluginGetter struct{ next getter.Getter }

func (g pluginGetter) Get(address string, options ...getter.Option) (*bytes.Buffer, error) {
	data, err := g.next.Get(address, options...)
	if err != nil {
		return nil, fmt.Errorf("fetch %s: %w", address, cmp.Or(errors.Unwrap(err), err))
	}
	return data, nil
}

var argsLock sync.Mutex

func (c *Client) plugins() getter.Providers {
	// Helm's library sets HELM_BIN to os.Args[0], and plugins run that as Helm.
	argsLock.Lock()
	defer argsLock.Unlock()
	own := os.Args
	defer func() { os.Args = own }()
	os.Args = slices.Clone(own)
	os.Args[0] = cmp.Or(os.Getenv("HELM_BIN"), "helm")

	settings := cli.New()
	settings.RepositoryConfig, settings.RepositoryCache = c.options.RepositoryConfig, c.options.RepositoryCache
	settings.RegistryConfig = c.options.RegistryConfig
	var all getter.Providers
	for _, dir := range filepath.SplitList(settings.PluginsDirectory) { // Helm 3 takes several
		settings.PluginsDirectory = dir
		all = append(all, getter.All(settings)...)
	}
	return all
}

// boundGetter gives a context and a size limit to one of Helm's getters. Those
// cannot be stopped, so once the context ends, it is left to finish unheard.
type boundGetter struct {
	ctx  context.Context
	next getter.Getter
}

func (g boundGetter) Get(address string, options ...getter.Option) (*bytes.Buffer, error) {
	ctx, cancel := context.WithTimeout(g.ctx, downloadTimeout)
	defer cancel()
	type response struct {
		data *bytes.Buffer
		err  error
	}
	done := make(chan response, 1)
	if ctx.Err() == nil {
		go func() {
			data, err := g.next.Get(address, append(slices.Clip(options), getter.WithMaxResponseBodySize(maxDownload))...)
			done <- response{data, err}
		}()
	}
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("fetch %s: %w", address, ctx.Err())
	case r := <-done:
		if r.err == nil && r.data.Len() > maxDownload { // a plugin knows no limit
			return nil, fmt.Errorf("%s is larger than %d MiB", address, maxDownload>>20)
		}
		return r.data, r.err
	}
}
