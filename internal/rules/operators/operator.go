// Package operators holds the rules for custom resources that a faulty operator misreads.
package operators

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/component"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// Cluster is what the rules may ask of a cluster. The zero value knows nothing.
type Cluster struct {
	// Deployed returns an object that exists, as its release last stated it and as it is live. Either may be nil.
	Deployed func(engine.Ref) (stored, live *tree.Node)
	// Images returns those of the cluster's Deployments.
	Images func() []string
}

func (c Cluster) deployed(o *engine.Object) (stored, live *tree.Node) {
	if c.Deployed == nil || o.Hook != "" { // Helm makes a hook anew
		return nil, nil
	}
	return c.Deployed(o.Given())
}

// operatorFault is a run of an operator's releases that share a fault.
type operatorFault struct {
	// title is the operator's name in findings, and component its name in Options.
	title, component string
	// images are the ends of its image's repository, on any registry.
	images []string
	// first is the first faulty release, and fixed, if any, the first sound one.
	first, fixed string
	cluster      Cluster
}

// exposure is what is known of the operator that will read the stream.
type exposure struct {
	affected bool
	// subject starts a sentence on what the operator does.
	subject string
}

// exposureTo takes the operator's version from the user, else from its images
// in the stream, else from those in the cluster. One that is unknown may be affected.
func exposureTo(p *engine.Pass, given component.Versions, fault operatorFault) exposure {
	versions := []*semver.Version{given.Of(fault.component)}
	if versions[0] == nil {
		versions = fault.versionsOf(imagesIn(p))
	}
	if len(versions) == 0 && fault.cluster.Images != nil {
		versions = fault.versionsOf(fault.cluster.Images())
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

func imagesIn(p *engine.Pass) (images []string) {
	for _, o := range p.Objects() {
		// A chart's hooks and jobs borrow the operator's image, at times an older one, for its kubectl.
		if o.Hook != "" || o.Kind == "Job" || o.Kind == "CronJob" {
			continue
		}
		for _, image := range podspecs.OfWorkload(o).All("containers[].image") {
			images = append(images, image.Text())
		}
	}
	return images
}

// versionsOf returns the version of each of the operator's among some images, or nil where its tag is none.
func (f operatorFault) versionsOf(images []string) (versions []*semver.Version) {
	for _, image := range images {
		repository, tag := component.SplitImage(image)
		if slices.ContainsFunc(f.images, func(end string) bool { return strings.HasSuffix("/"+repository, "/"+end) }) {
			version, _ := component.ParseVersion(tag)
			versions = append(versions, version)
		}
	}
	return versions
}
