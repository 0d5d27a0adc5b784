package crd

import "github.com/chartshim/chartshim/internal/manifest/tree"

// Published returns the schema of a kind from what a server publishes of it
// under components.schemas in OpenAPI v3.
func Published(component *tree.Node) *Schema {
	// For a CRD with no structural schema, the server publishes a bare object.
	if component.Get("properties") == nil {
		return nil
	}
	return newSchema(component.Clone(), false)
}
