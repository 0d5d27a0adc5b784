package upgrade

import (
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Helm marks an object as a release's with these.
const (
	releaseNameAnnotation         = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation    = "meta.helm.sh/release-namespace"
	managedByLabel, managedByHelm = "app.kubernetes.io/managed-by", "Helm"
)

// live is an object as the cluster holds it.
type live struct {
	// text stays JSON throughout: a YAML reader would change or refuse some of its characters.
	text []byte
	root *tree.Node
}

func parseLive(id ID, text []byte) (*live, error) {
	draft, err := manifest.Open("the live "+id.String(), text)
	if err != nil {
		return nil, err
	}
	return &live{text: text, root: draft.Root}, nil
}

func (l *live) annotation(key string) string {
	return l.root.Get("metadata", "annotations", key).Text()
}

func (l *live) uid() string { return l.root.Get("metadata", "uid").Text() }

// content is all but the metadata and the status.
func (l *live) content() *tree.Node {
	root := l.root.Clone()
	root.Delete("metadata", "status")
	return root
}

// controller is the UID of the object that controls this one, or empty.
func (l *live) controller() string {
	for _, owner := range l.root.All("metadata.ownerReferences[]") {
		if owner.Get("controller").IsTrue() {
			return owner.Get("uid").Text()
		}
	}
	return ""
}

// release returns the Helm release that has marked the object as its own, if any.
func (l *live) release() (name, namespace string) {
	return l.annotation(releaseNameAnnotation), l.annotation(releaseNamespaceAnnotation)
}

// The field managers that are not another's: the one that both Helms write as, and
// the one that a server makes up.
const (
	helmManager      = "helm"
	beforeFirstApply = "before-first-apply"
)

// managers returns the entries of managedFields.
func (l *live) managers() []*tree.Node { return l.root.Get("metadata", "managedFields").Items() }

func managedBy(name string) func(entry *tree.Node) bool {
	return func(entry *tree.Node) bool { return entry.Get("manager").Text() == name }
}

func isHelmsApply(entry *tree.Node) bool {
	return managedBy(helmManager)(entry) && entry.Get("operation").Text() == "Apply"
}
