package object

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Live is an object as the cluster holds it. Its ID has no namespace if it is cluster-scoped.
type Live struct {
	Object
	// JSON stays that throughout: a YAML reader would change or refuse some of its characters.
	JSON []byte
}

// ParseLive reads a server's response. The items of a list lack the apiVersion and the kind that are given here.
func ParseLive(apiVersion, kind string, text []byte) (*Live, error) {
	draft, err := manifest.Open("the live "+kind, text)
	if err != nil {
		return nil, err
	}
	ref := refOf(draft.Root)
	ref.APIVersion, ref.Kind = apiVersion, kind
	return &Live{Object: Object{ID: IDOf(ref, ""), Ref: ref, Root: draft.Root}, JSON: text}, nil
}

// UID tells an object from an earlier one of its name.
func (l *Live) UID() string { return l.Root.Get("metadata", "uid").Text() }

// Terminating reports whether the object's deletion has begun.
func (l *Live) Terminating() bool { return l.Root.Get("metadata", "deletionTimestamp") != nil }

// Owners returns the owner references.
func (l *Live) Owners() []*tree.Node { return l.Root.Get("metadata", "ownerReferences").Items() }

// Controller is the UID of the object that controls this one, or empty.
func (l *Live) Controller() string {
	for _, owner := range l.Owners() {
		if owner.Get("controller").IsTrue() {
			return owner.Get("uid").Text()
		}
	}
	return ""
}

// Content returns a copy without what servers and controllers write as they work.
func (l *Live) Content() *tree.Node {
	root := l.Root.Clone()
	root.Delete("status")
	metadata := root.Get("metadata")
	metadata.Delete("resourceVersion", "generation", "managedFields")
	if metadata.Get("finalizers").DeleteItems(func(name *tree.Node) bool { return strings.HasPrefix(name.Text(), "kubernetes.io/") }); metadata.Get("finalizers").Len() == 0 {
		metadata.Delete("finalizers")
	}
	annotations := metadata.Get("annotations")
	if annotations.Delete("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"); annotations.Len() == 0 {
		metadata.Delete("annotations")
	}
	return root
}

// Replicas is a workload's number of pods, stated or by default.
func Replicas(workload *tree.Node) int {
	if replicas, stated := workload.Get("spec", "replicas").Int(); stated {
		return int(replicas)
	}
	return 1
}
