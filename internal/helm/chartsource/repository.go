package chartsource

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"helm.sh/helm/v4/pkg/getter"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"
)

// repository is an entry of Helm's repositories.yaml: an address and the way in.
type repository helmrepo.Entry

// givenAccess is the way in that the options give, for the repository at address.
func (c *Client) givenAccess(address string) repository {
	o := c.options
	return repository{
		URL: address, Username: o.Username, Password: o.Password, PassCredentialsAll: o.PassCredentials,
		CertFile: o.CertFile, KeyFile: o.KeyFile, CAFile: o.CAFile, InsecureSkipTLSVerify: o.InsecureSkipTLSVerify,
	}
}

// or fills what r leaves open from other.
func (r repository) or(other repository) repository {
	r.URL = cmp.Or(r.URL, other.URL)
	if r.Username == "" || r.Password == "" {
		// The permission to pass a password on holds for that password alone.
		r.Username, r.Password, r.PassCredentialsAll = other.Username, other.Password, other.PassCredentialsAll
	}
	if r.CertFile == "" {
		r.CertFile, r.KeyFile = other.CertFile, other.KeyFile
	}
	r.CAFile = cmp.Or(r.CAFile, other.CAFile)
	r.InsecureSkipTLSVerify = r.InsecureSkipTLSVerify || other.InsecureSkipTLSVerify
	return r
}

// trusts reports whether the repository's password may go to address. An index
// can name a chart on any host.
func (r repository) trusts(address string) bool {
	own, ownErr := url.Parse(r.URL)
	other, otherErr := url.Parse(address)
	return r.PassCredentialsAll || ownErr == nil && otherErr == nil && own.Scheme == other.Scheme && own.Host == other.Host
}

func (r repository) getterOptions(address string) []getter.Option {
	options := []getter.Option{
		getter.WithURL(address),
		getter.WithTLSClientConfig(r.CertFile, r.KeyFile, r.CAFile),
		getter.WithInsecureSkipVerifyTLS(r.InsecureSkipTLSVerify),
		getter.WithPassCredentialsAll(r.PassCredentialsAll),
	}
	// The downloader sends whatever password it has to any URL that it is given.
	if r.trusts(address) {
		options = append(options, getter.WithBasicAuth(r.Username, r.Password))
	}
	return options
}

// findRepository returns the first that matches of those `helm repo add` stored.
func (c *Client) findRepository(matches func(repository) bool) (repository, bool, error) {
	file, err := helmrepo.LoadFile(c.options.RepositoryConfig)
	// An account with no home has no settings, and may not even be let look.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return repository{}, false, nil
	}
	if err != nil {
		// The parser's message could quote a password.
		return repository{}, false, fmt.Errorf("%s is not a list of Helm repositories", c.options.RepositoryConfig)
	}
	for _, entry := range file.Repositories {
		if entry != nil && matches(repository(*entry)) {
			return repository(*entry), true, nil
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
