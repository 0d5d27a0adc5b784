package checks

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/release"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// owns reports whether a live object is the release's: it is in one of its manifests or hooks, it
// descends from such an object, or Kubernetes has put it beside them.
func (r *Run) owns(live *object.Live) bool {
	return r.DescendsFrom(live, func(ancestor *object.Live) bool {
		switch {
		case ancestor.Release().Name != "" && ancestor.Controller() == "": // a controller may copy its own marks
			return ancestor.Release() == r.Release || ancestor.Release().Namespace == r.Release.Namespace && slices.Contains(r.Along, ancestor.Release().Name)
		case r.ComesWithNamespace(ancestor):
			return true
		}
		return r.everWrote(ancestor.ID)
	})
}

// DescendsFrom reports whether an object, or one that it reaches through owner references, is as sought.
func (r *Run) DescendsFrom(live *object.Live, isSought func(*object.Live) bool) bool {
	seen := map[string]bool{}
	for queue := []*object.Live{live}; len(queue) > 0; queue = queue[1:] {
		if isSought(queue[0]) {
			return true
		}
		for _, reference := range queue[0].Owners() {
			if owner := r.OwnerOf(queue[0], reference); owner != nil && !seen[owner.UID()] {
				queue, seen[owner.UID()] = append(queue, owner), true
			}
		}
	}
	return false
}

// OwnerOf follows an owner reference. It is nil for an owner that is gone, or that cannot be read.
func (r *Run) OwnerOf(dependent *object.Live, reference *tree.Node) *object.Live {
	owner, _ := r.Cluster.Get(engine.Ref{
		APIVersion: reference.Get("apiVersion").Text(), Kind: reference.Get("kind").Text(), Namespace: dependent.Namespace, Name: reference.Get("name").Text(),
	})
	if owner == nil || owner.UID() != reference.Get("uid").Text() {
		return nil
	}
	return owner
}

// everWrote goes by the revisions as they were before any repair, which can move an object to another API group.
func (r *Run) everWrote(id object.ID) bool {
	has := func(manifest object.Set) bool {
		return slices.ContainsFunc(manifest.All(), func(o *object.Object) bool {
			return o.Group == id.Group && o.Kind == id.Kind && o.Name == id.Name && (id.Namespace == "" || o.Namespace == id.Namespace)
		})
	}
	return slices.ContainsFunc(r.Applied, has) || slices.ContainsFunc(r.Revisions(), func(revision *release.Revision) bool {
		return has(r.ParseText(revision.Manifest)) || slices.ContainsFunc(revision.Hooks, func(hook release.Hook) bool { return has(r.ParseText(hook.Manifest)) })
	})
}

// ComesWithNamespace reports whether an object is one that Kubernetes, OpenShift, Istio or Helm itself makes, and that holds nobody's data.
func (r *Run) ComesWithNamespace(live *object.Live) bool {
	labels := live.Root.Get("metadata", "labels")
	switch {
	case live.Is("Event", "Lease"):
		return true
	case live.Is("ServiceAccount"):
		return live.Name == "default" || r.Target.Serves("project.openshift.io/v1", "Project") && (live.Name == "builder" || live.Name == "deployer")
	case live.Is("RoleBinding"):
		return strings.HasPrefix(live.Name, "system:")
	case live.Is("Endpoints"):
		service, _ := r.Cluster.Get(engine.Ref{APIVersion: "v1", Kind: "Service", Namespace: live.Namespace, Name: live.Name})
		return service != nil && service.Root.Get("spec", "selector").Len() > 0
	case live.Is("Secret", "ConfigMap"):
		isRecord := slices.Contains([]string{"helm", "chartshim"}, labels.Get("owner").Text()) && labels.Get("name").Text() == r.Release.Name && live.Namespace == r.Release.Namespace
		return isRecord || live.Annotation("kubernetes.io/service-account.name") != "" ||
			slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, live.Name)
	}
	return false
}

func (r *Run) whoseIs(live *object.Live) string {
	if live.IsOfOtherRelease(r.Release) {
		return "marked as that of " + live.Release().String()
	}
	return "not the release's"
}
