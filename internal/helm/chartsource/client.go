// Package chartsource finds and loads charts: folders, archives, repositories
// and OCI registries. It shares Helm's settings, so what `helm repo add` and
// `helm registry login` stored applies here too.
//
// Helm 4.3's LocateChart would do this, but it adds 9 MB to the binary and a third to
// the allocations at every start. Its getter, on which its repo and downloader stand,
// adds up to 5 MB and 1%, but cannot be cancelled, reads a download of any size, and
// puts a URL's password or token in its errors.
package chartsource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/chartshim/chartshim/internal/files/confine"
)

// Options say where a remote chart is and how to be let in. They are
// render.Source, which documents them.
type Options struct {
	Version, Repository string

	Username, Password string
	PassCredentials    bool

	CertFile, KeyFile, CAFile string
	InsecureSkipTLSVerify     bool
	PlainHTTP                 bool

	Keyring string

	RepositoryConfig, RepositoryCache, RegistryConfig string
}

// ErrMissing marks the error for a chart that lacks dependencies.
var ErrMissing = errors.New("missing in charts/")

// Client loads the charts of one render.
type Client struct {
	options Options
	files   *confine.Files
	// helmVersion is 3 or 4: the Helm whose way of finding and loading counts.
	helmVersion int
	// indexes holds each repository's index by URL, so that it is fetched once.
	indexes map[string]*index
}

// New returns a client that reads local charts only through files.
func New(options Options, files *confine.Files, helmVersion int) *Client {
	options.Version = strings.TrimSpace(options.Version)
	options.RepositoryConfig = cmp.Or(options.RepositoryConfig, os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	options.RepositoryCache = cmp.Or(options.RepositoryCache, os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	options.RegistryConfig = cmp.Or(options.RegistryConfig, os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(registry.CredentialsFileBasename))
	return &Client{options: options, files: files, helmVersion: helmVersion, indexes: map[string]*index{}}
}

// Chart is a loaded chart, in Helm 3's types whichever Helm loaded it.
type Chart struct {
	*chart.Chart
	// Dir is the chart's folder, or empty if it came as an archive.
	Dir string
}

// archive is a packaged chart, with its provenance where that was asked for.
type archive struct {
	name             string
	data, provenance []byte
}

// Load returns the chart that ref names. As in Helm, a local path of that name
// wins over a repository's chart, except that Helm 4 always asks a repository
// that the options name.
func (c *Client) Load(ctx context.Context, ref string) (*Chart, error) {
	ref = strings.TrimSpace(ref)
	info, statErr := c.files.Stat(ref)
	var (
		packed *archive
		err    error
	)
	switch {
	case c.helmVersion == 4 && c.options.Repository != "":
		packed, err = c.download(ctx, ref)
	case statErr == nil && info.IsDir():
		if c.verifies() {
			return nil, fmt.Errorf("%s is a folder, and only a packaged chart can be verified", ref)
		}
		loaded, err := c.loadDir(ref)
		return &Chart{Chart: loaded, Dir: ref}, err
	case statErr == nil:
		if packed, err = c.readArchive(ref); err == nil && c.verifies() {
			packed.provenance, err = c.files.ReadFile(ref+".prov", maxFile)
		}
	case errors.Is(statErr, confine.ErrOutside), errors.Is(statErr, fs.ErrPermission):
		return nil, statErr
	case ref == "" || filepath.IsAbs(ref) || strings.HasPrefix(ref, "."):
		return nil, fmt.Errorf("chart %q not found", ref)
	default:
		packed, err = c.download(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	if c.verifies() {
		if err := packed.verify(c.options.Keyring); err != nil {
			return nil, fmt.Errorf("verify %s: %w", packed.name, err)
		}
	}
	loaded, err := c.loadArchive(packed)
	return &Chart{Chart: loaded}, err
}

func (c *Client) verifies() bool { return c.options.Keyring != "" }

func (c *Client) download(ctx context.Context, ref string) (*archive, error) {
	switch {
	case registry.IsOCI(ref):
		return c.pull(ctx, ref, c.options.Version, c.givenAccess(""), c.verifies())
	case registry.IsOCI(c.options.Repository):
		return c.pull(ctx, ociRef(c.options.Repository, ref), c.options.Version, c.givenAccess(""), c.verifies())
	case c.options.Repository != "":
		if !IsURL(c.options.Repository) {
			return nil, errors.New("--repo must be a URL, such as https://charts.example.com; for one that Helm has stored, write REPOSITORY/CHART")
		}
		repo, err := c.accessTo(c.options.Repository)
		if err != nil {
			return nil, err
		}
		index, err := c.fetchIndex(ctx, repo)
		if err != nil {
			return nil, err
		}
		return c.fromIndex(ctx, repo, index, ref, c.options.Version, c.verifies())
	case IsURL(ref):
		repo, err := c.accessTo(ref)
		if err != nil {
			return nil, err
		}
		return c.fetchArchive(ctx, repo, ref, c.verifies())
	}
	repoName, name, ok := strings.Cut(ref, "/")
	if !ok {
		return nil, fmt.Errorf("chart %q not found: give a path, REPOSITORY/CHART, a URL, or a name with --repo", ref)
	}
	repo, err := c.repositoryNamed(repoName)
	if err != nil {
		return nil, fmt.Errorf("chart %q is no local path, and %w", ref, err)
	}
	repo = repo.or(c.givenAccess(""))
	index, err := c.cachedIndex(ctx, repo)
	if err != nil {
		return nil, err
	}
	return c.fromIndex(ctx, repo, index, name, c.options.Version, c.verifies())
}

func (c *Client) fromIndex(ctx context.Context, repo repository, index *index, name, version string, withProvenance bool) (*archive, error) {
	address, err := index.address(repo.URL, name, version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", Redact(repo.URL), err)
	}
	if registry.IsOCI(address) {
		if !repo.trusts(address) {
			repo.Username, repo.Password = "", ""
		}
		return c.pull(ctx, address, "", repo, withProvenance)
	}
	return c.fetchArchive(ctx, repo, address, withProvenance)
}

func (c *Client) fetchArchive(ctx context.Context, repo repository, address string, withProvenance bool) (*archive, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errBadURL
	}
	packed := &archive{name: path.Base(parsed.Path)}
	if packed.data, err = c.get(ctx, repo, address); err != nil {
		return nil, err
	}
	if withProvenance {
		parsed.Path, parsed.RawPath = parsed.Path+".prov", parsed.EscapedPath()+".prov"
		if packed.provenance, err = c.get(ctx, repo, parsed.String()); err != nil {
			return nil, err
		}
	}
	return packed, nil
}

func (c *Client) readArchive(file string) (*archive, error) {
	data, err := c.files.ReadFile(file, maxDownload)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, fmt.Errorf("%s is not a chart: give a chart's folder or its .tgz archive", file)
	}
	return &archive{name: filepath.Base(file), data: data}, nil
}
