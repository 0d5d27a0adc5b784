// Package operators holds the rules for custom resources that a faulty operator misreads.
package operators

import (
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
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

// exposureTo takes the operator's version from the user, else from its
// images in the stream. One that is unknown may be affected.
func exposureTo(p *engine.Pass, given component.Versions, fault operatorFault) exposure {
	versions := []*semver.Version{given.Of(fault.component)}
	if versions[0] == nil {
		versions = imageVersions(p, fault.images)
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
func imageVersions(p *engine.Pass, images []string) []*semver.Version {
	var versions []*semver.Version
	for _, o := range p.Objects() {
		// A chart's hooks and jobs borrow the operator's image, at times an older one, for its kubectl.
		if o.Hook != "" || o.Kind == "Job" || o.Kind == "CronJob" {
			continue
		}
		for _, image := range podspecs.OfWorkload(o).All("containers[].image") {
			repository, tag := component.SplitImage(image.Text())
			for _, end := range images {
				if strings.HasSuffix("/"+repository, "/"+end) {
					version, _ := component.ParseVersion(tag)
					versions = append(versions, version)
				}
			}
		}
	}
	return versions
}
