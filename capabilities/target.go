// Package capabilities describes the cluster that manifests are meant for: its
// version, its vendor and the APIs that it serves.
package capabilities

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

// Target is a cluster. It never changes, so goroutines may share it. The zero
// value is not one: use [ForVersion], [New] or [Parse].
type Target struct {
	version     version
	vendor      string
	apiVersions []string // sorted, with no repeats
	// kinds holds the kinds that are listed for each group/version.
	kinds map[string][]string
	crds
}

// crds is embedded under this name so that Target exports nothing of it.
type crds = targetcrds.Knowledge

// ForVersion returns a default server of a release. It takes the version in any
// vendor's spelling, such as 1.34, 1.28+ or v1.27.3-eks-a5565ad.
func ForVersion(kubeVersion string) (*Target, error) {
	v, err := parseVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	if v.minor < lifecycle.Oldest {
		return nil, tooOld(v)
	}
	return newTarget(v, lifecycle.Defaults(v.minor)), nil
}

func tooOld(v version) error {
	// This is what a tool that reads 1.30 as a number makes of it.
	if meant := v.minor * 10; v.minor < 10 && meant >= lifecycle.Oldest && meant <= lifecycle.Newest+10 {
		return fmt.Errorf("version 1.%d is older than 1.%d, the oldest Kubernetes known; if you meant 1.%d, put it in quotes",
			v.minor, lifecycle.Oldest, meant)
	}
	return fmt.Errorf("version 1.%d is older than 1.%d, the oldest Kubernetes known; give one such as 1.34, or record that cluster's capabilities",
		v.minor, lifecycle.Oldest)
}

// New returns a cluster that serves exactly apiVersions, each a group/version or
// a group/version/Kind.
func New(kubeVersion string, apiVersions []string) (*Target, error) {
	v, err := parseVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	t := newTarget(v, apiVersions)
	if len(t.apiVersions) == 0 {
		return nil, errors.New("the list of the cluster's APIs is empty")
	}
	return t, nil
}

func newTarget(v version, entries []string) *Target {
	t := &Target{version: v, vendor: vendorOf(v.normalized()), kinds: map[string][]string{}}
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		apiVersion, kind := splitEntry(entry)
		t.apiVersions = append(t.apiVersions, apiVersion, entry)
		kinds := t.kinds[apiVersion]
		if kind != "" {
			kinds = append(kinds, kind)
		}
		t.kinds[apiVersion] = kinds
	}
	slices.Sort(t.apiVersions)
	t.apiVersions = slices.Compact(t.apiVersions)
	return t
}

// splitEntry parts "apps/v1/Deployment" or "v1/Pod". The kind of "apps/v1" is empty.
func splitEntry(entry string) (apiVersion, kind string) {
	if strings.Count(entry, "/") == 2 || strings.HasPrefix(entry, "v1/") {
		last := strings.LastIndex(entry, "/")
		return entry[:last], entry[last+1:]
	}
	return entry, ""
}

// WithAPIVersions returns a target that also serves extra, each a group/version
// or a group/version/Kind.
func (t *Target) WithAPIVersions(extra ...string) *Target {
	wider := newTarget(t.version, slices.Concat(t.apiVersions, extra))
	wider.vendor, wider.crds = t.vendor, t.crds
	return wider
}

// KubeVersion is the version that charts should see. Semver reads it as a
// release, and it still holds the vendor's suffix: v1.27.3+build-eks-a5565ad.
func (t *Target) KubeVersion() string { return t.version.normalized() }

// ServerVersion is the version as the vendor's server says it: v1.27.3-eks-a5565ad.
func (t *Target) ServerVersion() string { return t.version.reported() }

// Vendor names the distribution, such as "eks" or "k3s", where the version does.
// It is for people: no rule depends on it.
func (t *Target) Vendor() string { return t.vendor }

// Minor is the release: 27 for 1.27.3.
func (t *Target) Minor() int { return t.version.minor }

// APIVersions returns, sorted, what charts see as .Capabilities.APIVersions.
func (t *Target) APIVersions() []string { return slices.Clone(t.apiVersions) }

// Serves reports whether the target serves a kind under an apiVersion. Where it
// lists that apiVersion with no kinds, they are taken to be its release's.
func (t *Target) Serves(apiVersion, kind string) bool {
	kinds, listed := t.kinds[apiVersion]
	if !listed || len(kinds) > 0 {
		return slices.Contains(kinds, kind)
	}
	for _, status := range []lifecycle.Status{lifecycle.OnByDefault, lifecycle.OffByDefault} {
		has := func(kind string) bool { return lifecycle.StatusIn(t.Minor(), apiVersion, kind) == status }
		if slices.ContainsFunc(lifecycle.Kinds(apiVersion), has) {
			return has(kind)
		}
	}
	return true
}

// Warnings says what the user should know about this target, a line each.
func (t *Target) Warnings() []string {
	switch minor := t.Minor(); {
	case minor > lifecycle.Newest:
		return []string{fmt.Sprintf("Kubernetes 1.%d is newer than this chartshim knows; it is treated as 1.%d", minor, lifecycle.Newest)}
	case minor < lifecycle.Oldest:
		return []string{fmt.Sprintf("Kubernetes 1.%d is older than 1.%d, the oldest that chartshim knows; some faults will go unseen", minor, lifecycle.Oldest)}
	}
	return nil
}
