// Package images finds the container images of an object, and reads their names.
package images

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// MayBeIn is false where o surely has no image. It parses nothing.
func MayBeIn(o *engine.Object) bool {
	return pods.IsWorkload(o.GroupKind()) || isCustom(o) && o.MayHold("image")
}

func isCustom(o *engine.Object) bool {
	_, builtIn := lifecycle.Exists(o.APIVersion, o.Kind)
	return !builtIn
}

// Of returns each image of o once: those of its containers and image volumes. As
// for kustomize, any list of a custom resource that is named like a pod's counts.
func Of(p *engine.Pass, o *engine.Object, finder podspecs.Finder) []*tree.Node {
	var found []*tree.Node
	add := func(image *tree.Node) {
		if image.IsString() && !slices.Contains(found, image) {
			found = append(found, image)
		}
	}
	for _, container := range finder.Containers(p, o) {
		add(container.Get("image"))
	}
	for _, spec := range finder.All(p, o) {
		for _, image := range spec.All("volumes[].image.reference") {
			add(image)
		}
	}
	if !isCustom(o) {
		return found
	}
	add(podspecs.KubeflowSpec(o).Get("image"))
	o.Root().Walk(func(n *tree.Node) {
		for _, path := range [...]string{"initContainers[].image", "containers[].image", "volumes[].image.reference"} {
			for _, image := range n.All(path) {
				add(image)
			}
		}
	})
	return found
}

// Under returns what follows a prefix in an image, if the prefix is whole steps of its
// name. One on Docker Hub is under a prefix however either of them spells the registry.
func Under(image, prefix string) (rest string, ok bool) {
	prefix = strings.TrimSuffix(prefix, "/")
	if rest, ok = cutSteps(image, prefix); ok {
		return rest, true
	}
	return cutSteps(InFull(image), strings.TrimSuffix(InFull(prefix+"/"), "/"))
}

func cutSteps(image, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(image, prefix)
	isTag := strings.IndexAny(rest, ":@") == 0 && !strings.Contains(rest, "/") // else it is a registry's port
	return rest, ok && (rest == "" || rest[0] == '/' || isTag)
}

// InFull names the registry that a container runtime assumes: nginx is docker.io/library/nginx.
func InFull(image string) string {
	const hub = "docker.io/"
	switch first, path, found := strings.Cut(image, "/"); {
	case image == "":
		return ""
	case !found:
	case first == "docker.io" || first == "index.docker.io" || first == "registry-1.docker.io":
		image = path
	case strings.ContainsAny(first, ".:") || first == "localhost":
		return image
	}
	if image != "" && !strings.Contains(image, "/") {
		return hub + "library/" + image
	}
	return hub + image
}
