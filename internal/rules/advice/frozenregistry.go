package advice

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/images"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// FrozenRegistry names images whose registry has moved.
func FrozenRegistry(finder podspecs.Finder) engine.Rule {
	return engine.Rule{
		Name:    "frozen-registry",
		Summary: "Gives advice about an image in a registry that is frozen or emptied",
		Doc: "Such a pod fails once it moves to a node that has not cached the image. The rule knows `k8s.gcr.io` and its older names, " +
			"`gcr.io/kubebuilder/kube-rbac-proxy`, and Bitnami's versioned tags on Docker Hub. It moves no image by itself, because your " +
			"nodes may not be allowed to pull from elsewhere.",
		Link: "https://kubernetes.io/blog/2023/02/06/k8s-gcr-io-freeze-announcement/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: pause
      image: k8s.gcr.io/pause:3.2
`},
		Advise: func(p *engine.Pass, o *engine.Object) {
			if !images.MayBeIn(o) {
				return
			}
			var told []string
			for _, image := range images.Of(p, o, finder) {
				if m := moveOf(image.Value); m != nil && !slices.Contains(told, m.prefix) {
					told = append(told, m.prefix)
					p.Advise(o, image, "%s %s: add `{prefix: %s, newPrefix: %s, optional: true}` to images in the config file", m.prefix, m.fate, m.prefix, m.newPrefix)
				}
			}
		},
	}
}

type move struct{ prefix, newPrefix, fate string }

const (
	kubernetesRegistry = "registry.k8s.io"
	frozen             = "is frozen, and is being phased out"
	bitnami            = "docker.io/bitnami"
)

var moves = []move{
	{"k8s.gcr.io", kubernetesRegistry, frozen},
	{"gcr.io/google-containers", kubernetesRegistry, frozen},
	{"gcr.io/google_containers", kubernetesRegistry, frozen},
	{"us.gcr.io/k8s-artifacts-prod", kubernetesRegistry, frozen},
	{"eu.gcr.io/k8s-artifacts-prod", kubernetesRegistry, frozen},
	{"asia.gcr.io/k8s-artifacts-prod", kubernetesRegistry, frozen},
	{"gcr.io/kubebuilder/kube-rbac-proxy", "quay.io/brancz/kube-rbac-proxy", "is discontinued"},
	{bitnami, "docker.io/bitnamilegacy", "moved its versioned tags to an archive that gets no updates"},
}

// bitnamiStays lists the images that Bitnami left in place.
var bitnamiStays = []string{"/sealed-secrets", "/charts-syncer", "/minideb"}

func moveOf(image string) *move {
	if !strings.Contains(image, "gcr.io/") && !strings.Contains(image, "bitnami/") {
		return nil
	}
	for i := range moves {
		rest, ok := images.Under(image, moves[i].prefix)
		if ok && (moves[i].prefix != bitnami || isArchivedByBitnami(rest)) {
			return &moves[i]
		}
	}
	return nil
}

func isArchivedByBitnami(path string) bool {
	named, _, _ := strings.Cut(path, "@")
	_, tag, _ := strings.Cut(named, ":")
	return tag != "" && tag != "latest" && !slices.ContainsFunc(bitnamiStays, func(name string) bool { return strings.HasPrefix(path, name) })
}
