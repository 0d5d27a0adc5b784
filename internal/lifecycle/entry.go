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
