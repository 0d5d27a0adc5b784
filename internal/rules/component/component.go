// Package component tells the version of a program that a chart runs or relies on.
package component

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/suggest"
)

// versionPattern finds the release in a tag such as v1.27.3-eks-1-27-5, or in
// the old Spark operator's v1beta2-1.6.2-3.5.0.
var versionPattern = regexp.MustCompile(`^(?:v1beta\d-)?v?(\d+)\.(\d+)(?:\.(\d+))?(?:$|[-+_.a-zA-Z])`)

// ParseVersion reads a component's version or image tag, without its suffix.
func ParseVersion(text string) (*semver.Version, bool) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, false
	}
	var parts [3]uint64
	for i := range parts {
		parts[i], _ = strconv.ParseUint(match[i+1], 10, 32) // an absent patch is 0
	}
	return semver.New(parts[0], parts[1], parts[2], "", ""), true
}

// SplitImage returns an image's repository and its tag, which may be empty.
func SplitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

// The components whose version the user can give.
const (
	Scheduler = "kube-scheduler"
	Spark     = "spark-operator"
	Dask      = "dask-operator"
)

// Versions holds the versions that the user gave, by component.
type Versions map[string]string

// Of returns a component's version, or nil.
func (v Versions) Of(name string) *semver.Version {
	version, _ := ParseVersion(v[name])
	return version
}

// Validate refuses an unknown component, and a version that is none.
func (v Versions) Validate() error {
	known := []string{Scheduler, Spark, Dask}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown component %q%s (known: %s)", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		if _, ok := ParseVersion(v[name]); !ok {
			return fmt.Errorf("component %s: %q is not a version, such as 1.27.3", name, v[name])
		}
	}
	return nil
}
