// Package chartsource finds and loads charts: folders, archives, repositories
// and OCI registries. It shares Helm's settings, so what `helm repo add` and
// `helm registry login` stored applies here too.
//
// Helm 4's getter and downloader fetch for either Helm. Its LocateChart would add
// 9 MB to the binary, and a third to the allocations at every start.
package chartsource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/provenance"
	"helm.sh/helm/v4/pkg/registry"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"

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
	indexes map[string]*helmrepo.IndexFile
	// namedHost is that of the repository or registry that the user named, if any.
	namedHost string
}

// New returns a client that reads local charts only through files.
func New(options Options, files *confine.Files, helmVersion int) *Client {
	options.Version = strings.TrimSpace(options.Version)
	options.RepositoryConfig = cmp.Or(options.RepositoryConfig, os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	options.RepositoryCache = cmp.Or(options.RepositoryCache, os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	options.RegistryConfig = cmp.Or(options.RegistryConfig, os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(registry.CredentialsFileBasename))
	return &Client{
		options: options, files: files, helmVersion: helmVersion,
		indexes: map[string]*helmrepo.IndexFile{}, namedHost: hostOf(options.Repository),
	}
}

// Chart is a loaded chart, in Helm 3's types whichever Helm loaded it.
type Chart struct {
	*chart.Chart
	// Dir is the chart's folder, or empty if it came as an archive.
	Dir string
	// Hidden names the dependencies that Update added, though .helmignore keeps Helm from loading them.
	Hidden []string
}

// archive is a packaged chart.
type archive struct {
	name string
	data []byte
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
		if c.options.Keyring != "" {
			return nil, fmt.Errorf("%s is a folder, and only a packaged chart can be verified", ref)
		}
		loaded, err := c.loadDir(ref)
		return &Chart{Chart: loaded, Dir: ref}, err
	case statErr == nil:
		if packed, err = c.readArchive(ref); err == nil && c.options.Keyring != "" {
			err = c.verify(packed, ref+".prov")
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
	loaded, err := c.loadArchive(packed)
	return &Chart{Chart: loaded}, err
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

// verify stands in for the downloader's VerifyChart, which would read outside files' root.
func (c *Client) verify(packed *archive, provenanceFile string) error {
	signature, err := c.files.ReadFile(provenanceFile, maxFile)
	if err != nil {
		return err
	}
	signatory, err := provenance.NewFromKeyring(c.options.Keyring, "")
	if err == nil {
		_, err = signatory.Verify(packed.data, signature, packed.name)
	}
	if err != nil {
		return fmt.Errorf("verify %s: %w", packed.name, err)
	}
	return nil
}
