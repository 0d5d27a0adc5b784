package chartsource

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// repository is an entry of Helm's repositories.yaml: an address and the way in.
type repository struct {
	Name            string `json:"name"`
	URL             string `json:"url"`
	Username        string `json:"username"`
	Password        string `json:"password"`
	CertFile        string `json:"certFile"`
	KeyFile         string `json:"keyFile"`
	CAFile          string `json:"caFile"`
	Insecure        bool   `json:"insecure_skip_tls_verify"`
	PassCredentials bool   `json:"pass_credentials_all"`
}

// givenAccess is the way in that the options give, for the repository at address.
func (c *Client) givenAccess(address string) repository {
	o := c.options
	return repository{
		URL: address, Username: o.Username, Password: o.Password, PassCredentials: o.PassCredentials,
		CertFile: o.CertFile, KeyFile: o.KeyFile, CAFile: o.CAFile, Insecure: o.InsecureSkipTLSVerify,
	}
}

// or fills what r leaves open from other.
func (r repository) or(other repository) repository {
	r.URL = cmp.Or(r.URL, other.URL)
	if r.Username == "" || r.Password == "" {
		r.Username, r.Password = other.Username, other.Password
	}
	if r.CertFile == "" {
		r.CertFile, r.KeyFile = other.CertFile, other.KeyFile
	}
	r.CAFile = cmp.Or(r.CAFile, other.CAFile)
	r.Insecure = r.Insecure || other.Insecure
	r.PassCredentials = r.PassCredentials || other.PassCredentials
	return r
}

// trusts reports whether the repository's password may go to address. An index
// can name a chart on any host.
func (r repository) trusts(address string) bool {
	own, ownErr := url.Parse(r.URL)
	other, otherErr := url.Parse(address)
	return r.PassCredentials || ownErr == nil && otherErr == nil && own.Scheme == other.Scheme && own.Host == other.Host
}

// findRepository returns the first that matches of those `helm repo add` stored.
func (c *Client) findRepository(matches func(repository) bool) (repository, bool, error) {
	data, err := os.ReadFile(c.options.RepositoryConfig)
	// An account with no home has no settings, and may not even be let look.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return repository{}, false, nil
	}
	if err != nil {
		return repository{}, false, err
	}
	var file struct {
		Repositories []repository `json:"repositories"`
	}
	if yaml.Unmarshal(data, &file) != nil {
		// The parser's message could quote a password.
		return repository{}, false, fmt.Errorf("%s is not a list of Helm repositories", c.options.RepositoryConfig)
	}
	for _, repo := range file.Repositories {
		if matches(repo) {
			return repo, true, nil
		}
	}
	return repository{}, false, nil
}

func (c *Client) repositoryNamed(name string) (repository, error) {
	repo, found, err := c.findRepository(func(r repository) bool { return r.Name == name })
	if err == nil && !found {
		err = fmt.Errorf("there is no repository %q: add it with `helm repo add`", name)
	}
	return repo, err
}

// accessTo is the way in that the options give, else that of the stored
// repository at or above address.
func (c *Client) accessTo(address string) (repository, error) {
	stored, _, err := c.findRepository(func(r repository) bool {
		return r.URL != "" && strings.HasPrefix(withSlash(address), withSlash(r.URL))
	})
	return c.givenAccess(address).or(stored), err
}

func withSlash(address string) string { return strings.TrimSuffix(address, "/") + "/" }
