package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unique"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Annotations by which tools mark an object.
const (
	HelmHookAnnotation = "helm.sh/hook"
	argoHookAnnotation = "argocd.argoproj.io/hook"
	// Helm4SourceAnnotation is where Helm 4 names each object's template. It drops comments.
	Helm4SourceAnnotation = "postrenderer.helm.sh/postrender-filename"
)

// IsToolAnnotation reports whether a key is a note that Helm 4 or kustomize makes
// for itself, and takes off again.
func IsToolAnnotation(key string) bool {
	return key == Helm4SourceAnnotation || strings.HasPrefix(key, "internal.config.kubernetes.io/") ||
		key == "config.kubernetes.io/index" || key == "config.kubernetes.io/path" || key == "config.k8s.io/id"
}

// Object is one Kubernetes object: a document, or an item of a List.
type Object struct {
	// APIVersion follows what rules wrote into the tree; the rest is as given.
	APIVersion, Kind, Namespace, Name string
	// Hook is the value of Helm's hook annotation, else of Argo CD's.
	Hook string

	givenAPIVersion string
	source          string
	line            int
	skips           Skips
	exception       *Exception

	// document is nil for a copy, and node while the document's tree is not in memory.
	document *document
	node     *tree.Node
	// findings hold the patches too. The first ownFindings are from the rules' Each.
	findings    []note
	ownFindings int
	// listed is true for an item of a List.
	listed    bool
	fromHelm4 bool
	// lent says that the rule at work has asked for the tree.
	lent bool
	// outdatedAdvice is true where the object was changed after the Advise steps.
	outdatedAdvice bool
	dropped        bool
	ifLast         unique.Handle[string]
	advice         []note
}

// Root returns the object's tree, to read or edit.
func (o *Object) Root() *tree.Node {
	if o.document == nil {
		return o.node
	}
	if o.node == nil {
		o.document.reload()
	}
	o.lent = true
	if p := o.document.run.across; p != nil && p.opened[o] == nil {
		p.opened[o] = &opened{before: tree.NewCheckpoint(o.node)}
	}
	return o.node
}

// InMemory reports whether Root costs nothing.
func (o *Object) InMemory() bool { return o.node != nil }

// Copy returns an object to try edits on. Nothing may be reported of it.
func (o *Object) Copy() *Object {
	root := o.Root().Clone()
	trial := *o
	trial.document, trial.node, trial.findings = nil, root, nil
	return &trial
}

// Given names the object as it was before any rule.
func (o *Object) Given() Ref { return Ref{o.givenAPIVersion, o.Kind, o.Namespace, o.Name} }

// Group is that of APIVersion.
func (o *Object) Group() string {
	group, _ := lifecycle.SplitAPIVersion(o.APIVersion)
	return group
}

// GroupKind is the object's kind in its present group.
func (o *Object) GroupKind() lifecycle.GroupKind {
	return lifecycle.GroupKind{Group: o.Group(), Kind: o.Kind}
}

// String names the object as findings do.
func (o *Object) String() string { return o.Kind + "/" + o.Name }

// Place is the object's template, or else its line.
func (o *Object) Place() string { return cmp.Or(o.source, fmt.Sprintf("line %d", o.line)) }

// FromHelm4 reports whether Helm 4 has handed the object to a post-renderer.
func (o *Object) FromHelm4() bool { return o.fromHelm4 }

// Source is the chart template that the object came from, or empty.
func (o *Object) Source() string { return o.source }

// MustMove says why the object has to leave its apiVersion though the target serves it, or is empty.
func (o *Object) MustMove() string { return o.exception.MustMove }

// MayHold is false only where a word is nowhere in the object. It is far cheaper than Root.
func (o *Object) MayHold(word string) bool {
	if o.listed || o.node != nil {
		return true
	}
	r := o.document.run
	r.text = o.document.text.AppendText(r.text[:0])
	return bytes.Contains(r.text, []byte(word))
}

func (o *Object) drop(ifLast string) { o.dropped, o.ifLast = true, unique.Make(ifLast) }

// RepeatedKeys returns the document's repeated keys that are o's. Those that
// are no object's, such as a List's own, go to the first.
func (o *Object) RepeatedKeys() []manifest.RepeatedKey {
	d := o.document
	if o.InMemory() && len(d.draft.RepeatedKeys()) == 0 { // no node is lent, so none has to be compared
		return nil
	}
	o.Root()
	if d.repeatedKeys == nil {
		owners := map[*tree.Node]*Object{}
		for _, other := range d.objects {
			other.node.Walk(func(n *tree.Node) { owners[n] = other })
		}
		d.repeatedKeys = map[*Object][]manifest.RepeatedKey{}
		for _, repeated := range d.draft.RepeatedKeys() {
			owner := cmp.Or(owners[repeated.Map], d.objects[0])
			d.repeatedKeys[owner] = append(d.repeatedKeys[owner], repeated)
		}
	}
	return d.repeatedKeys[o]
}

// lineOf is the line at which a node of o was written, or else o's own.
func (o *Object) lineOf(at *tree.Node) int {
	if at == nil || at.Line == 0 || o.document.draft == nil {
		return o.line
	}
	return o.document.lineOf(at)
}
