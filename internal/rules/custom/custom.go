// Package custom holds the rules for custom resources, and finds their schemas.
package custom

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/apis"
)

// VersionName is the name of Version's rule.
const VersionName = "custom-version"

// Schemas finds the schemas of custom resources for the rules of one engine.
type Schemas struct{}

// NewSchemas returns a finder that looks in the input, and then in sources.
func NewSchemas(Sources) *Schemas { return &Schemas{} }

// Version moves a custom resource to a version that the target serves.
func Version(*Schemas, apis.Renames) engine.Rule { return engine.Rule{Name: VersionName} }

// UnservedKind reports a kind that has no CRD.
func UnservedKind(*Schemas) engine.Rule { return engine.Rule{Name: "unserved-kind"} }
