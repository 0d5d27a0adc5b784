// Package object holds Kubernetes objects, as a manifest states them and as a cluster stores them.
package object

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Kinds that many checks single out.
const (
	CRD = "CustomResourceDefinition"
	PVC = "PersistentVolumeClaim"
)

// ID names an object, whichever of Kubernetes' own APIs it is written in.
type ID struct {
	// Group is empty for Kubernetes' own kinds.
	Group, Kind, Namespace, Name string
}

// IDOf takes namespace for an object that names none.
func IDOf(ref engine.Ref, namespace string) ID {
	id := ID{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
	if !lifecycle.BuiltIn(ref.APIVersion, ref.Kind) {
		id.Group, _ = lifecycle.SplitAPIVersion(ref.APIVersion)
	}
	return id
}

func refOf(root *tree.Node) engine.Ref {
	metadata := root.Get("metadata")
	return engine.Ref{APIVersion: root.Get("apiVersion").Text(), Kind: root.Get("kind").Text(), Namespace: metadata.Get("namespace").Text(), Name: metadata.Get("name").Text()}
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// Is reports whether the object is of one of these built-in kinds.
func (id ID) Is(kinds ...string) bool { return id.Group == "" && slices.Contains(kinds, id.Kind) }

// HasFixedPods reports whether the object's pod spec cannot change once it exists.
func (id ID) HasFixedPods() bool { return id.Is("Job", "Pod") }

// SelectsPods reports whether the object is a workload with a selector that cannot change.
func (id ID) SelectsPods() bool { return id.Is("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet") }

// Object is an object of a manifest. It is only read, so goroutines may share it.
type Object struct {
	ID
	// Ref is as the manifest has it, so its namespace may be empty.
	Ref engine.Ref
	// Source is its template, and Events are a hook's.
	Source string
	Events []string
	// Listed says that it is an item of a List. KeptOnUninstall says that its document has the resource
	// policy keep: an uninstall reads that, and neither an item's nor the live object's.
	Listed, KeptOnUninstall bool
	// Root leaves out the spec of a CRD, which can be megabytes. Whole has it.
	Root *tree.Node

	// text and whole are set where Root leaves something out.
	text  []byte
	whole func() *tree.Node
}

// Whole returns all of the object.
func (o *Object) Whole() *tree.Node {
	if o.whole != nil {
		return o.whole()
	}
	return o.Root
}

// Digest is equal for two objects that are written alike. It parses no CRD.
func (o *Object) Digest() string {
	if o.text != nil {
		return string(o.text)
	}
	return o.Root.Fingerprint()
}

// Located is Ref with the namespace that Helm gives an object which names none.
func (o *Object) Located() engine.Ref {
	ref := o.Ref
	ref.Namespace = o.Namespace
	return ref
}

// GroupKind has the group of the object's apiVersion, also for a built-in kind.
func (o *Object) GroupKind() lifecycle.GroupKind {
	group, _ := lifecycle.SplitAPIVersion(o.Ref.APIVersion)
	return lifecycle.GroupKind{Group: group, Kind: o.Kind}
}

// Annotation returns an annotation's value, or "".
func (o *Object) Annotation(key string) string {
	return o.Root.Get("metadata", "annotations", key).Text()
}

// SameAs reports whether two manifests say the same of an object.
func (o *Object) SameAs(other *Object) bool {
	if o.text != nil && bytes.Equal(o.text, other.text) {
		return true
	}
	return o.Whole().Essence(emptyAnnotations) == other.Whole().Essence(emptyAnnotations)
}

// emptyAnnotations are what is left where Helm 4 had noted the template.
var emptyAnnotations = tree.Defaults{"annotations": tree.Map()}

// Finding returns a finding about the object.
func (o *Object) Finding(rule string, outcome engine.Outcome, message string) engine.Finding {
	return engine.Finding{Rule: rule, Outcome: outcome, Message: message, Ref: o.Ref, Source: o.Source}
}

// States reports whether a stored value is what a manifest wrote, with the server's defaults.
func States(written, stored *tree.Node) bool {
	switch {
	case written.IsMap():
		for key, value := range written.Fields() {
			if !States(value, stored.Get(key)) {
				return false
			}
		}
		// An env entry with no value is not one that has any.
		return stored.Get("value") == nil || written.Get("value") != nil
	case written.IsList():
		return slices.EqualFunc(written.Items(), stored.Items(), States)
	}
	return written.IsNull() || written.Text() == stored.Text() || tree.Equal(written, stored)
}
