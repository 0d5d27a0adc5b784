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
