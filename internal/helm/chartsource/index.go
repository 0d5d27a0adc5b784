package chartsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/helmpath"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"
)

func (c *Client) fetchIndex(ctx context.Context, repo repository) (*helmrepo.IndexFile, error) {
	if known := c.indexes[repo.URL]; known != nil {
		return known, nil
	}
	address, err := helmrepo.ResolveReferenceURL(repo.URL, "index.yaml")
	if err != nil {
		return nil, errBadURL
	}
	data, err := c.get(ctx, repo, address)
	if err != nil {
		return nil, err
	}
	// Helm reads an index only from a file.
	file, err := os.CreateTemp("", "chartshim-index-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	index, err := helmrepo.LoadIndexFile(file.Name())
	if err != nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository: %w", Redact(address), cmp.Or(errors.Unwrap(err), err))
	}
	c.indexes[repo.URL] = index
	return index, nil
}

// cachedIndex prefers what `helm repo update` last stored, so that REPO/CHART
// means the version that it means to Helm.
func (c *Client) cachedIndex(ctx context.Context, repo repository) (*helmrepo.IndexFile, error) {
	index, err := helmrepo.LoadIndexFile(filepath.Join(c.options.RepositoryCache, helmpath.CacheIndexFile(repo.Name)))
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return c.fetchIndex(ctx, repo)
	}
	return index, err
}

// chartURL returns the URL of the chart that is exactly at version, else of the
// newest within it. No version means the newest that is not a pre-release.
func chartURL(index *helmrepo.IndexFile, base, name, version string) (string, error) {
	if _, err := parseConstraint(version); err != nil {
		return "", err
	}
	found, err := index.Get(name, version)
	switch {
	case len(index.Entries[name]) == 0:
		return "", fmt.Errorf("there is no chart %q", name)
	case err != nil && version == "":
		return "", fmt.Errorf("chart %q has only pre-releases: use --devel or --version", name)
	case err != nil:
		return "", fmt.Errorf("chart %q has no version that matches %q", name, version)
	case len(found.URLs) == 0:
		return "", fmt.Errorf("chart %q has no URL for %s", name, found.Version)
	}
	address, err := helmrepo.ResolveReferenceURL(base, found.URLs[0])
	if err != nil {
		return "", errBadURL
	}
	return address, nil
}

func parseConstraint(version string) (*semver.Constraints, error) {
	constraint, err := semver.NewConstraint(cmp.Or(version, "*"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a version or a range, such as 1.2.3 or ^1.2", version)
	}
	return constraint, nil
}
