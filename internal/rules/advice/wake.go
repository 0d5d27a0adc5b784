package advice

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// dormant is a setting that the target ignores, and whose successor is right on every cluster.
type dormant struct {
	at               *tree.Node
	fault, successor string
	wake             func()
}

func (c DeadFields) wakeable(l look) []dormant {
	if l.o.Kind == "Service" && l.o.APIVersion == "v1" {
		return l.unreadyEndpoints()
	}
	var found []dormant
	for _, spec := range c.Pods.All(l.p, l.o) {
		if l.from(firstWithoutSeccompAnnotations) {
			for _, s := range seccompAnnotations(podMetadata(l.o.Root(), spec).Get("annotations"), spec) {
				if s.profile != nil {
					found = append(found, s.dormant())
				}
			}
		}
		if l.from(firstWithControlPlaneTaint) {
			found = append(found, masterTolerations(spec)...)
		}
	}
	return found
}

const (
	// From this release, kube-proxy reads EndpointSlices.
	firstWithEndpointSlices        = 19
	firstWithSeccompField          = 19
	firstWithControlPlaneTaint     = 24
	firstWithoutSeccompAnnotations = 27

	masterRole       = "node-role.kubernetes.io/master"
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

func (l look) unreadyEndpoints() []dormant {
	const key = "service.alpha.kubernetes.io/tolerate-unready-endpoints"
	annotations, spec := l.o.Root().Get("metadata", "annotations"), l.o.Root().Get("spec")
	tolerates, _ := strconv.ParseBool(annotations.Get(key).Text())
	if !tolerates || !spec.IsMap() || spec.Get("publishNotReadyAddresses").IsTrue() || !l.from(firstWithEndpointSlices) {
		return nil
	}
	return []dormant{{
		annotations.Key(key), key + " is ignored by EndpointSlices, and from 1.24 altogether", "publishNotReadyAddresses: true",
		func() { spec.Set("publishNotReadyAddresses", tree.Bool(true)) },
	}}
}

// seccomp is an annotation whose pod or container lacks the field.
type seccomp struct {
	key, owner *tree.Node
	// profile is nil where the annotation names none.
	profile *tree.Node
}

func seccompAnnotations(annotations, spec *tree.Node) (found []seccomp) {
	add := func(key string, owner *tree.Node) {
		context := owner.Get("securityContext")
		if owner.IsMap() && (context == nil || context.IsMap()) && context.Get("seccompProfile") == nil {
			found = append(found, seccomp{annotations.Key(key), owner, seccompProfile(annotations.Get(key).Text())})
		}
	}
	for key := range annotations.Fields() {
		if key == "seccomp.security.alpha.kubernetes.io/pod" {
			add(key, spec)
		} else if name, ok := strings.CutPrefix(key, "container.seccomp.security.alpha.kubernetes.io/"); ok {
			add(key, containerNamed(spec, name))
		}
	}
	return found
}

func containerNamed(spec *tree.Node, name string) *tree.Node {
	for _, container := range pods.Containers(spec) {
		if container.Get("name").Text() == name {
			return container
		}
	}
	return nil
}

func seccompProfile(annotation string) *tree.Node {
	switch path, isLocal := strings.CutPrefix(annotation, "localhost/"); {
	case annotation == "runtime/default" || annotation == "docker/default":
		return tree.Map(tree.F("type", tree.String("RuntimeDefault")))
	case annotation == "unconfined":
		return tree.Map(tree.F("type", tree.String("Unconfined")))
	case isLocal && path != "":
		return tree.Map(tree.F("type", tree.String("Localhost")), tree.F("localhostProfile", tree.String(path)))
	}
	return nil
}

func (s seccomp) dormant() dormant {
	return dormant{
		s.key, s.key.Value + " is ignored from 1.27", "a securityContext.seccompProfile of type " + s.profile.Get("type").Text(),
		func() { s.owner.Ensure("securityContext").Set("seccompProfile", s.profile) },
	}
}

func masterTolerations(spec *tree.Node) (found []dormant) {
	list := spec.Get("tolerations")
	tolerations := list.Items()
	for _, old := range tolerations {
		if old.Get("key").Text() != masterRole || slices.ContainsFunc(tolerations, func(t *tree.Node) bool { return toleratesControlPlane(t, old) }) {
			continue
		}
		twin := tree.Map()
		for key, value := range old.Fields() {
			if value.IsScalar() {
				twin.Set(key, &tree.Node{Kind: value.Kind, Tag: value.Tag, Value: value.Value})
			}
		}
		twin.Get("key").SetText(controlPlaneRole)
		tolerations = append(tolerations, twin)
		found = append(found, dormant{
			old.Get("key"), "tolerating " + masterRole + " no longer reaches the control plane, whose taint has another name from 1.24",
			"the same toleration of " + controlPlaneRole, func() { list.Append(twin) },
		})
	}
	return found
}

// toleratesControlPlane reports whether t does for that taint what old did for its own.
func toleratesControlPlane(t, old *tree.Node) bool {
	key, effect, oldEffect := t.Get("key").Text(), t.Get("effect").Text(), old.Get("effect").Text()
	return (key == controlPlaneRole || key == "" && t.Get("operator").Text() == "Exists") &&
		(effect == "" || effect == oldEffect || oldEffect == "" && effect == "NoSchedule")
}
