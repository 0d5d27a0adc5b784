package transforms

import (
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const (
	skipAnnotation     = "chartshim/skip"
	hookAnnotation     = "helm.sh/hook"
	argoHookAnnotation = "argocd.argoproj.io/hook"
	// Helm 4 names each object's template in this annotation, and drops its comments.
	helm4SourceAnnotation = "postrenderer.helm.sh/postrender-filename"
)

// object is one Kubernetes object: a document, or an item of a List.
type object struct {
	// apiVersion follows what rules wrote into the tree; the rest is as given.
	apiVersion, kind, namespace, name string
	// hook is the value of Helm's hook annotation, else of Argo CD's.
	hook string

	givenAPIVersion string
	source          string
	line            int
	skips           []string
	// listed is true for an item of a List.
	listed bool

	document *document
	// node is nil while the document's tree is not in memory.
	node     *tree.Node
	findings []Finding
	dropped  bool
	pickedBy []*Rule
}

// root returns the object's tree, to read or edit.
func (o *object) root() *tree.Node {
	if o.node == nil {
		o.document.reload()
	}
	return o.node
}

func (o *object) group() string {
	group, _ := lifecycle.SplitAPIVersion(o.apiVersion)
	return group
}

func (o *object) groupKind() groupKind { return groupKind{o.group(), o.kind} }

// String names the object as findings do.
func (o *object) String() string { return o.kind + "/" + o.name }

// drop removes the object from the stream. No later rule sees it.
func (o *object) drop() { o.dropped = true }

// lineOf is the line at which a node of o was written, or else o's own.
func (o *object) lineOf(at *tree.Node) int {
	if at == nil || at.Line == 0 || o.document.draft == nil {
		return o.line
	}
	return o.document.draft.Line(at)
}
