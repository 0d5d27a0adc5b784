package capabilities

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
)

// At returns the cluster as it will be after its upgrade to a version. It keeps its
// CRDs, its aggregated APIs and its vendor. A built-in API that it has switched off
// stays off, and one that it has switched on stays on until it is removed.
func (t *Target) At(kubeVersion string) (*Target, error) {
	v, err := parseVersion(kubeVersion)
	switch {
	case err != nil:
		return nil, err
	case v.minor < t.Minor():
		return nil, fmt.Errorf("the cluster is at 1.%d, so 1.%d is no coming version of it: give 1.%[1]d or a later one", t.Minor(), v.minor)
	case v.minor == t.Minor() && v.patch <= t.version.patch:
		return t, nil
	}
	if v.prerelease+v.build == "" && t.vendor != "" { // charts look for it in the version
		v.prerelease, v.build = t.version.prerelease, t.version.build
	}
	entries := t.apiVersions
	if v.minor > t.Minor() {
		entries = t.entriesAt(v.minor)
	}
	coming := newTarget(v, entries)
	if coming.crds = t.crds; coming.vendor == "" {
		coming.vendor = t.vendor
	}
	return coming, nil
}

func (t *Target) entriesAt(minor int) []string {
	defaults := lifecycle.Defaults(t.Minor())
	var entries []string
	for _, entry := range lifecycle.Defaults(minor) {
		if apiVersion, kind := splitEntry(entry); kind != "" && (t.Serves(apiVersion, kind) || !slices.Contains(defaults, entry)) {
			entries = append(entries, entry)
		}
	}
	for _, entry := range t.apiVersions {
		apiVersion, kind := splitEntry(entry)
		builtIn := lifecycle.Kinds(apiVersion)
		remains := func(kind string) bool { return lifecycle.StatusIn(minor, apiVersion, kind) != lifecycle.Removed }
		switch {
		case len(builtIn) == 0:
			entries = append(entries, entry)
		case kind == "": // it may be listed with no kinds
			for _, kind := range builtIn {
				if own := apiVersion + "/" + kind; t.Serves(apiVersion, kind) && !slices.Contains(defaults, own) && remains(kind) {
					entries = append(entries, own)
				}
			}
		case !slices.Contains(builtIn, kind) && !slices.Contains(defaults, entry) && slices.ContainsFunc(builtIn, remains):
			entries = append(entries, entry) // a vendor's kind, or one newer than the data
		}
	}
	return entries
}
