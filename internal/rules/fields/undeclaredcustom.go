package fields

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// dropPrunedFields drops what a custom resource's schema does not declare.
func dropPrunedFields(p *engine.Pass, o *engine.Object, finder podspecs.Finder) {
	pruned := finder.ServedSchema(p, o).Pruned(o.Root())
	if len(pruned) == 0 {
		return
	}
	var prunedElsewhere [][]crd.Field
	for _, other := range finder.Schemas.Known(p, o.APIVersion, o.Kind) {
		prunedElsewhere = append(prunedElsewhere, other.Pruned(o.Root()))
	}
	for _, field := range pruned {
		covers := func(other crd.Field) bool {
			return other.Key == field.Key || strings.HasPrefix(field.Path, other.Path+".") || strings.HasPrefix(field.Path, other.Path+"[")
		}
		switch {
		case slices.ContainsFunc(prunedElsewhere, func(fields []crd.Field) bool { return !slices.ContainsFunc(fields, covers) }):
			p.Lossy(o, field.Key, "dropped %s, which only another version or copy of the CRD declares: use that to keep it", field.Path)
		case strings.HasSuffix(strings.ToLower(field.Path), "selector."+strings.ToLower(field.Key.Value)):
			p.Lossy(o, field.Key, "dropped %s, which does not narrow the selector%s", field.Path, field.Hint)
		default:
			p.Fixed(o, field.Key, "dropped %s, which the CRD does not declare%s", field.Path, field.Hint)
		}
	}
	for _, field := range pruned {
		field.Parent.Delete(field.Key.Value)
	}
}
