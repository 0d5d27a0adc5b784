// Package prune works out which fields a stored custom resource loses when its
// CRD changes. It runs the API server's own pruning.
package prune

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// Pruner holds the schemas of one change to a CRD. Goroutines may share it.
type Pruner struct {
	// Each is nil where its CRD preserves unknown fields.
	read, write *schema.Structural
}

// New takes two CRDs as JSON, each of v1 or v1beta1. Objects are read in
// readVersion of the old one, and written in writeVersion of the new one.
func New(oldCRD, newCRD []byte, readVersion, writeVersion string) (*Pruner, error) {
	read, err := structural(oldCRD, readVersion)
	if err != nil {
		return nil, fmt.Errorf("the old CRD: %w", err)
	}
	write, err := structural(newCRD, writeVersion)
	if err != nil {
		return nil, fmt.Errorf("the new CRD: %w", err)
	}
	return &Pruner{read: read, write: write}, nil
}

// Lost returns the sorted paths, such as spec.rules[0].host, of the outermost
// fields that an object in JSON would lose. Its status, a null, and a value that
// equals the old schema's default are no loss.
func (p *Pruner) Lost(object []byte) ([]string, error) {
	var stored map[string]any
	if json.Unmarshal(object, &stored) != nil || stored == nil {
		return nil, errors.New("the custom resource is not a JSON object") // the parser's message could quote a value
	}
	if p.write == nil {
		return nil, nil
	}
	delete(stored, "status")
	kept := runtime.DeepCopyJSON(stored)
	pruning.Prune(kept, p.write, true)
	paths := missing(stored, kept, p.read, "")
	slices.Sort(paths)
	return paths, nil
}

// missing compares a value with what pruning kept of it. The paths that pruning
// itself reports are ambiguous where a key has a dot, so they lead to no default.
func missing(stored, kept any, s *schema.Structural, path string) []string {
	if isDefault(stored, s) {
		return nil
	}
	var paths []string
	switch stored := stored.(type) {
	case map[string]any:
		kept, _ := kept.(map[string]any)
		for key, value := range stored {
			at := strings.TrimPrefix(path+"."+key, ".")
			if rest, ok := kept[key]; ok {
				paths = append(paths, missing(value, rest, field(s, key), at)...)
			} else if value != nil && !isDefault(value, field(s, key)) {
				paths = append(paths, at)
			}
		}
	case []any:
		kept, _ := kept.([]any)
		for i, item := range stored {
			paths = append(paths, missing(item, kept[i], items(s), fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return paths
}
