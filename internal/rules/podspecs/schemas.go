package podspecs

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Schemas finds the schemas of custom resources. Each method returns nil where it knows none.
type Schemas interface {
	// Served returns the schema by which the target will judge an object as it is.
	Served(p *engine.Pass, apiVersion, kind string) *crd.Schema
	// Likely also answers for a version that is not served: with the schema that
	// it had, or else that of the version to which it would move.
	Likely(p *engine.Pass, apiVersion, kind string) *crd.Schema
	// Known returns the schemas of all the kind's versions, in every copy of its CRD.
	Known(p *engine.Pass, apiVersion, kind string) []*crd.Schema
}

// ServedSchema is Schemas.Served for an object.
func (f Finder) ServedSchema(p *engine.Pass, o *engine.Object) *crd.Schema {
	if f.Schemas == nil {
		return nil
	}
	return f.Schemas.Served(p, o.APIVersion, o.Kind)
}

// LikelySchema is Schemas.Likely for an object, once the user's renames are made.
func (f Finder) LikelySchema(p *engine.Pass, o *engine.Object) *crd.Schema {
	if f.Schemas == nil {
		return nil
	}
	renamed, _ := f.Renamed(o.Kind, o.APIVersion, p.Target)
	return f.Schemas.Likely(p, renamed, o.Kind)
}

// bySchema returns the mappings of a custom resource whose schema has a shape.
func (f Finder) bySchema(p *engine.Pass, o *engine.Object, shape func(*crd.Schema) bool) []*tree.Node {
	schema := f.LikelySchema(p, o)
	if schema == nil {
		return nil
	}
	var found []*tree.Node
	schema.Walk(o.Root(), func(n *tree.Node, s *crd.Schema, _ crd.Path) {
		if n.IsMap() && shape(s) {
			found = append(found, n)
		}
	})
	return found
}

func declares(s *crd.Schema, fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return s.Property(field) == nil })
}

func isPodSpec(s *crd.Schema) bool {
	container := s.Property("containers").Items()
	return declares(container, "name", "image") && declares(container.Property("env").Items(), "name", "value")
}

// isContainer asks for more than isPodSpec does, having no list's name to go by.
// An operator may read an env list of its own in any way it likes.
func isContainer(s *crd.Schema) bool {
	return declares(s, "name", "image", "command", "args", "volumeMounts") && declares(s.Property("env").Items(), "name", "value", "valueFrom")
}
