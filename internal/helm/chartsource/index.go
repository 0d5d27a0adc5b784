package chartsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/helmpath"
)

// index is as much of a repository's index.yaml as finding a chart takes.
type index struct {
	APIVersion string                  `json:"apiVersion" yaml:"apiVersion"`
	Entries    map[string][]indexEntry `json:"entries"    yaml:"entries"`
}

type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

func parseIndex(name string, data []byte) (*index, error) {
	unmarshal := yaml.Unmarshal
	if json.Valid(data) {
		unmarshal = json.Unmarshal
	}
	var parsed index
	if err := unmarshal(data, &parsed); err != nil || parsed.APIVersion == "" {
		return nil, fmt.Errorf("%s is not the index of a chart repository", name)
	}
	return &parsed, nil
}

func (c *Client) fetchIndex(ctx context.Context, repo repository) (*index, error) {
	if known := c.indexes[repo.URL]; known != nil {
		return known, nil
	}
	address, err := resolveURL(repo.URL, "index.yaml")
	if err != nil {
		return nil, err
	}
	data, err := c.get(ctx, repo, address)
	if err != nil {
		return nil, err
	}
	c.indexes[repo.URL], err = parseIndex(Redact(address), data)
	return c.indexes[repo.URL], err
}

// cachedIndex prefers what `helm repo update` last stored, so that REPO/CHART
// means the version that it means to Helm.
func (c *Client) cachedIndex(ctx context.Context, repo repository) (*index, error) {
	file := filepath.Join(c.options.RepositoryCache, helmpath.CacheIndexFile(repo.Name))
	data, err := os.ReadFile(file)
	if err != nil {
		return c.fetchIndex(ctx, repo)
	}
	return parseIndex(file, data)
}

// address returns the URL of the chart that is exactly at version, else of the
// newest within it. No version means the newest that is not a pre-release.
func (i *index) address(base, name, version string) (string, error) {
	if len(i.Entries[name]) == 0 {
		return "", fmt.Errorf("there is no chart %q", name)
	}
	wanted, err := parseConstraint(version)
	if err != nil {
		return "", err
	}
	var (
		newest    *semver.Version
		newestURL string
	)
	for _, entry := range i.Entries[name] {
		found, err := semver.NewVersion(entry.Version)
		switch {
		case err != nil || len(entry.URLs) == 0:
		case entry.Version == version:
			return resolveURL(base, entry.URLs[0])
		case wanted.Check(found) && (newest == nil || found.GreaterThan(newest)):
			newest, newestURL = found, entry.URLs[0]
		}
	}
	if newest == nil && version == "" {
		return "", fmt.Errorf("chart %q has only pre-releases: use --devel or --version", name)
	}
	if newest == nil {
		return "", fmt.Errorf("chart %q has no version that matches %q", name, version)
	}
	return resolveURL(base, newestURL)
}

func parseConstraint(version string) (*semver.Constraints, error) {
	if version == "" {
		version = "*"
	}
	constraint, err := semver.NewConstraint(version)
	if err != nil {
		return nil, fmt.Errorf("%q is not a version or a range, such as 1.2.3 or ^1.2", version)
	}
	return constraint, nil
}

// errBadURL does not quote the URL, which may hold a password.
var errBadURL = errors.New("a repository's or a chart's URL is malformed")

// resolveURL keeps the base's query, where some repositories take a token.
func resolveURL(base, ref string) (string, error) {
	baseURL, baseErr := url.Parse(base)
	refURL, refErr := url.Parse(ref)
	if baseErr != nil || refErr != nil {
		return "", errBadURL
	}
	if refURL.IsAbs() {
		return ref, nil
	}
	// JoinPath would also fold "//", which an object store takes as part of a name.
	if escaped := baseURL.EscapedPath(); !strings.HasSuffix(escaped, "/") {
		baseURL.Path, baseURL.RawPath = baseURL.Path+"/", escaped+"/"
	}
	resolved := baseURL.ResolveReference(refURL)
	if baseURL.RawQuery != "" {
		resolved.RawQuery = baseURL.RawQuery
	}
	return resolved.String(), nil
}
