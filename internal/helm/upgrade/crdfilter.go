package upgrade

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// WithoutCRDs returns a file of crds/ less the CRDs of some names.
func (r Repairer) WithoutCRDs(name string, text []byte, names []string) ([]byte, error) {
	return r.without(name, text, func(o *engine.Object) bool { return o.Kind == kindCRD && slices.Contains(names, o.Name) })
}

// CRDHooks returns the CRDs of a stream that are Helm 2's crd-install hooks, as crds/ would hold them.
// event is what stands for crd-install in there.
func (r Repairer) CRDHooks(stream []byte, event string) ([]byte, error) {
	return r.without("the chart's crd-install hooks", stream, func(o *engine.Object) bool {
		if o.Kind != kindCRD || !strings.Contains(o.Hook, event) {
			return true
		}
		o.Root().Get("metadata", "annotations").DeleteFields(func(key string, _ *tree.Node) bool {
			return strings.HasPrefix(key, engine.HelmHookAnnotation) || key == engine.Helm4SourceAnnotation
		})
		return false
	})
}

// without drops the objects that unwanted picks, and keeps its edits of the others.
func (r Repairer) without(name string, text []byte, unwanted func(*engine.Object) bool) ([]byte, error) {
	rule := engine.Rule{Each: func(p *engine.Pass, o *engine.Object) {
		if unwanted(o) {
			p.Drop(engine.Fixed, o, nil, "", "")
		} else {
			p.Fixed(o, nil, "")
		}
	}}
	result, err := engine.Engine{Rules: []engine.Rule{rule}, Target: r.Target, Limits: r.Options.Limits}.Repair(engine.Policy{MayEmpty: true}, engine.File{Name: name, Text: text})
	if err != nil {
		return nil, err
	}
	return result.Stream, nil
}
