package transforms

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// versionPattern finds the release in a tag such as v1.27.3-eks-1-27-5, or in
// the old Spark operator's v1beta2-1.6.2-3.5.0.
var versionPattern = regexp.MustCompile(`^(?:v1beta\d-)?v?(\d+)\.(\d+)(?:\.(\d+))?(?:$|[-+_.a-zA-Z])`)

// parseVersion reads a component's version or image tag, without its suffix.
func parseVersion(text string) (*semver.Version, bool) {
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

// splitImage returns an image's repository and its tag, which may be empty.
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

// component returns the version that the user gave for a component, or nil.
func (p *pass) component(name string) *semver.Version {
	version, _ := parseVersion(p.options.Components[name])
	return version
}
