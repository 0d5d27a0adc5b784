package lifecycle

import (
	"fmt"
	"slices"
	"strings"
)

// CheckEntry refuses an entry of .Capabilities.APIVersions that no cluster could list.
func CheckEntry(entry string) error {
	if parts := strings.Split(entry, "/"); entry != "v1" && (len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "")) {
		return fmt.Errorf("%q is not group/version or group/version/Kind, such as monitoring.coreos.com/v1", entry)
	}
	return nil
}

// SplitAPIVersion parts "apps/v1". The group of "v1" is empty.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// GroupKind is a kind, whichever version of its group it is written in.
type GroupKind struct{ Group, Kind string }

// SameGroup reports whether two apiVersions are of one named group.
func SameGroup(a, b string) bool {
	group, _, named := strings.Cut(a, "/")
	return named && strings.HasPrefix(b, group+"/")
}

// BuiltIn reports whether a kind of Kubernetes's own is given under one of its
// own groups, though perhaps under a version that never held it.
func BuiltIn(apiVersion, kind string) bool {
	if _, exists := find(apiVersion, kind); exists {
		return true
	}
	ownGroupVersion := len(Kinds(apiVersion)) > 0
	return slices.ContainsFunc(apis, func(a api) bool {
		return a.kind == kind && !a.subresource && (ownGroupVersion || SameGroup(a.apiVersion, apiVersion))
	})
}
