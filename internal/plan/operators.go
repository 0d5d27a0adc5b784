package plan

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// deployed returns an object that exists: as the stored manifest has it, or nil, and as it is live.
func (b *builder) deployed(ref engine.Ref) (stored, live *tree.Node) {
	id := object.IDOf(ref, b.Release.Namespace)
	ref.Namespace = id.Namespace
	existing, failure := b.Cluster.Get(ref)
	if b.From != nil {
		stored = b.ParseText(b.From.Manifest).RootOf(id)
	}
	switch {
	case existing != nil:
		return stored, existing.Root
	case failure != nil: // unknown is not absent
		return stored, stored
	}
	return nil, nil
}

// isUnchangedJob reports whether the chart leaves alone an object that its operator runs again at any change of its spec.
func (b *builder) isUnchangedJob(o *object.Object) bool {
	if o.Group != podspecs.KubeflowSparkGroup || o.Kind != "SparkApplication" {
		return false
	}
	stored, _ := b.deployed(o.Ref)
	return stored != nil && tree.Equal(stored.Get("spec"), b.Written.RootOf(o.ID).Get("spec"))
}

// operatorImages returns the images of the cluster's Deployments, or else of those beside the release.
func (b *builder) operatorImages() (images []string) {
	deployments, failure := b.Cluster.List("apps/v1", "Deployment", "")
	if failure != nil {
		deployments, _ = b.Cluster.List("apps/v1", "Deployment", b.Release.Namespace) // then the version is unknown
	}
	for _, deployment := range deployments {
		for _, image := range deployment.Root.All("spec.template.spec.containers[].image") {
			images = append(images, image.Text())
		}
	}
	return images
}
