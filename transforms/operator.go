package transforms

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// operatorFault is a run of an operator's releases that share a fault.
type operatorFault struct {
	// title is the operator's name in findings, and component its name in Options.
	title, component string
	// images are the ends of its image's repository, on any registry.
	images []string
	// first is the first faulty release, and fixed, if any, the first sound one.
	first, fixed string
}

// exposure is what is known of the operator that will read the stream.
type exposure struct {
	affected bool
	// subject starts a sentence on what the operator does.
	subject string
}

// exposureTo takes the operator's version from the options, else from its
// images in the stream. One that is unknown may be affected.
func (p *pass) exposureTo(fault operatorFault) exposure {
	versions := []*semver.Version{p.component(fault.component)}
	if versions[0] == nil {
		versions = p.imageVersions(fault.images)
	}
	unknown := len(versions) == 0
	for _, version := range versions {
		switch {
		case version == nil:
			unknown = true
		case version.LessThan(semver.MustParse(fault.first)):
		case fault.fixed == "" || version.LessThan(semver.MustParse(fault.fixed)):
			return exposure{true, fault.title + " " + version.String()}
		}
	}
	span := "from " + fault.first + " on"
	if fault.fixed != "" {
		span = "from " + fault.first + " and before " + fault.fixed
	}
	return exposure{unknown, "the version of " + fault.title + " is unknown (set it with --component " + fault.component + "=VERSION), and one " + span}
}

// imageVersions returns the version of each such image in the stream, or nil where its tag is none.
func (p *pass) imageVersions(images []string) []*semver.Version {
	var versions []*semver.Version
	for _, o := range p.objects {
		// A chart's hooks and jobs borrow the operator's image, at times an older one, for its kubectl.
		if o.hook != "" || o.kind == "Job" || o.kind == "CronJob" {
			continue
		}
		for _, image := range o.podSpec().All("containers[].image") {
			repository, tag := splitImage(image.Text())
			for _, end := range images {
				if strings.HasSuffix("/"+repository, "/"+end) {
					version, _ := parseVersion(tag)
					versions = append(versions, version)
				}
			}
		}
	}
	return versions
}
