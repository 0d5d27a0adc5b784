// Package crd reads CustomResourceDefinitions, and works out what an API server
// would make of an object under their schemas.
package crd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Kind is that of a CRD itself.
const Kind = "CustomResourceDefinition"

const (
	v1      = "apiextensions.k8s.io/v1"
	v1beta1 = "apiextensions.k8s.io/v1beta1"
)

// Definition is one CRD. It never changes, so goroutines may share it.
type Definition struct {
	lifecycle.GroupKind
	// Name is the CRD's own, such as widgets.example.com.
	Name, Plural string
	Namespaced   bool
	Versions     []Version
	// StoredVersions are those that a live CRD's status says objects may be stored in.
	StoredVersions []string
	// Webhook is true where a webhook converts between the versions.
	Webhook bool
}

// Version is one version of a CRD.
type Version struct {
	Name                        string
	Served, Storage, Deprecated bool
	// Schema is nil where the version has none, and so takes anything.
	Schema *Schema
}

// Is reports whether an object is a CRD.
func Is(root *tree.Node) bool {
	apiVersion := root.Get("apiVersion").Text()
	return root.Get("kind").Text() == Kind && (apiVersion == v1 || apiVersion == v1beta1)
}

// KindOf returns the kind that a CRD defines.
func KindOf(root *tree.Node) lifecycle.GroupKind {
	return lifecycle.GroupKind{Group: root.Get("spec", "group").Text(), Kind: root.Get("spec", "names", "kind").Text()}
}

// Parse reads a v1 or v1beta1 CRD that was parsed whole. It keeps no node of root.
func Parse(root *tree.Node) (*Definition, error) { return Consume(root.Clone()) }

// Consume is Parse for a tree that the caller gives up, which saves a copy of its schemas.
func Consume(root *tree.Node) (*Definition, error) {
	if !Is(root) {
		return nil, fmt.Errorf("not a %s of %s or v1beta1", Kind, v1)
	}
	spec := root.Get("spec")
	d := &Definition{
		GroupKind: KindOf(root), Name: root.Get("metadata", "name").Text(), Plural: spec.Get("names", "plural").Text(),
		Namespaced:     spec.Get("scope").Text() != "Cluster",
		StoredVersions: root.Get("status", "storedVersions").Texts(),
		Webhook:        spec.Get("conversion", "strategy").Text() == "Webhook",
	}
	preserve := spec.Get("preserveUnknownFields")
	keepsAll := preserve.IsTrue() || preserve == nil && root.Get("apiVersion").Text() == v1beta1
	shared := spec.Get("validation", "openAPIV3Schema")
	for _, v := range spec.Get("versions").Items() {
		d.Versions = append(d.Versions, Version{
			Name: v.Get("name").Text(), Served: v.Get("served").IsTrue(), Storage: v.Get("storage").IsTrue(), Deprecated: v.Get("deprecated").IsTrue(),
			Schema: newSchema(cmp.Or(v.Get("schema", "openAPIV3Schema"), shared), keepsAll),
		})
	}
	if only := spec.Get("version").Text(); len(d.Versions) == 0 && only != "" {
		d.Versions = []Version{{Name: only, Served: true, Storage: true, Schema: newSchema(shared, keepsAll)}}
	}
	var missing string
	switch {
	case d.Group == "":
		missing = "spec.group"
	case d.Kind == "":
		missing = "spec.names.kind"
	case len(d.Versions) == 0:
		missing = "spec.versions"
	case d.Version("") != nil:
		missing = "name for one of spec.versions"
	default:
		return d, nil
	}
	return nil, fmt.Errorf("the CRD %.253q has no %s", d.Name, missing)
}

// Version returns the version of a name such as v1, served or not, or nil.
func (d *Definition) Version(name string) *Version {
	for i := 0; d != nil && i < len(d.Versions); i++ {
		if d.Versions[i].Name == name {
			return &d.Versions[i]
		}
	}
	return nil
}

// Schema returns a version's schema, or nil.
func (d *Definition) Schema(version string) *Schema {
	if v := d.Version(version); v != nil {
		return v.Schema
	}
	return nil
}

// Storage names the version in which objects are written.
func (d *Definition) Storage() string {
	for _, v := range d.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

// Served names the served versions, in the order of ByPriority, but with the deprecated ones last.
func (d *Definition) Served() []string {
	var current, deprecated []string
	for _, v := range d.Versions {
		switch {
		case v.Served && v.Deprecated:
			deprecated = append(deprecated, v.Name)
		case v.Served:
			current = append(current, v.Name)
		}
	}
	slices.SortFunc(current, ByPriority)
	slices.SortFunc(deprecated, ByPriority)
	return append(current, deprecated...)
}

// APIVersions lists what the CRD adds to a cluster's APIs, each as group/version/Kind.
func (d *Definition) APIVersions() []string {
	entries := d.Served()
	for i, version := range entries {
		entries[i] = d.Group + "/" + version + "/" + d.Kind
	}
	return entries
}

var versionForm = regexp.MustCompile(`^v(\d+)(?:(alpha|beta)(\d+))?$`)

// ByPriority orders versions as Kubernetes does: stable before beta before alpha,
// newer before older, and those of another form last.
func ByPriority(a, b string) int {
	rank := func(version string) []int {
		parts := versionForm.FindStringSubmatch(version)
		if parts == nil {
			return nil
		}
		major, _ := strconv.Atoi(parts[1])
		minor, _ := strconv.Atoi(parts[3])
		return []int{slices.Index([]string{"alpha", "beta", ""}, parts[2]), major, minor}
	}
	return cmp.Or(slices.Compare(rank(b), rank(a)), cmp.Compare(a, b))
}
