package chartsource

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/downloader"
	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/registry"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"
)

// Download returns the archive of a remote chart, once it is known to load. It
// never takes ref for a local path.
func Download(ctx context.Context, ref string, options Options, helmVersion int) ([]byte, error) {
	c := New(options, nil, helmVersion)
	packed, err := c.download(ctx, ref)
	if err != nil {
		return nil, err
	}
	if _, err := c.loadArchive(packed); err != nil {
		return nil, err
	}
	return packed.data, nil
}

// request asks for one chart.
type request struct {
	access           repository
	address, version string
	// keyring, if set, holds a key that must have signed the chart.
	keyring string
}

func (c *Client) download(ctx context.Context, ref string) (*archive, error) {
	r := request{access: c.givenAccess(""), address: ref, version: c.options.Version, keyring: c.options.Keyring}
	var (
		index *helmrepo.IndexFile
		err   error
	)
	repoName, name, hasRepoName := strings.Cut(ref, "/")
	switch {
	case registry.IsOCI(ref):
		c.namedHost = hostOf(ref)
		return c.fetch(ctx, r)
	case registry.IsOCI(c.options.Repository):
		r.address = ociRef(c.options.Repository, ref)
		return c.fetch(ctx, r)
	case IsURL(c.options.Repository):
		if r.access, err = c.accessTo(c.options.Repository); err != nil {
			return nil, err
		}
		name = ref
		index, err = c.fetchIndex(ctx, r.access)
	case c.options.Repository != "":
		err = errors.New("--repo must be a URL, such as https://charts.example.com; for one that Helm has stored, write REPOSITORY/CHART")
	case IsURL(ref):
		if r.access, err = c.accessTo(ref); err != nil {
			return nil, err
		}
		return c.fetch(ctx, r)
	case hasRepoName:
		var stored repository
		if stored, err = c.repositoryNamed(repoName); err != nil {
			return nil, fmt.Errorf("chart %q is no local path, and %w", ref, err)
		}
		r.access = stored.or(r.access)
		index, err = c.cachedIndex(ctx, r.access)
	default:
		err = fmt.Errorf("chart %q not found: give a path, REPOSITORY/CHART, a URL, or a name with --repo", ref)
	}
	if err != nil {
		return nil, err
	}
	return c.fromIndex(ctx, index, name, r)
}

func (c *Client) fromIndex(ctx context.Context, index *helmrepo.IndexFile, name string, r request) (*archive, error) {
	address, err := chartURL(index, r.access.URL, name, r.version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", Redact(r.access.URL), err)
	}
	r.address, r.version = address, ""
	return c.fetch(ctx, r)
}

func (c *Client) fetch(ctx context.Context, r request) (*archive, error) {
	if _, err := url.Parse(r.address); err != nil {
		return nil, errBadURL
	}
	if registry.IsOCI(r.address) {
		return c.pull(ctx, r)
	}
	return c.runDownloader(ctx, r, nil)
}

// runDownloader gives Helm's downloader a directory of its own, so that a render
// writes to none of Helm's caches. The client is nil unless the chart is in a registry.
func (c *Client) runDownloader(ctx context.Context, r request, client *registry.Client) (*archive, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(r.address), ":")
	found, err := c.getterFor(ctx, scheme)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "chartshim-download-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	helm := downloader.ChartDownloader{
		Getters:        getter.Providers{{Schemes: []string{scheme}, New: func(...getter.Option) (getter.Getter, error) { return found, nil }}},
		Options:        append(r.access.getterOptions(r.address), getter.WithRegistryClient(client)),
		RegistryClient: client, ContentCache: dir, Keyring: r.keyring,
	}
	if r.keyring != "" {
		helm.Verify = downloader.VerifyAlways
	}
	file, _, err := helm.DownloadTo(r.address, r.version, dir)
	if err != nil {
		return nil, redactError(err, r.address)
	}
	data, err := os.ReadFile(file)
	return &archive{name: filepath.Base(file), data: data}, err
}
