// Package custom holds the rules for custom resources, and finds their schemas.
package custom

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/rules/custom/known"
)

// Schemas finds the schemas of custom resources for the rules of one engine.
type Schemas struct {
	sources Sources
	run     engine.Survey[*runCRDs]
	// recorded has a crd.Finder for each target.
	recorded sync.Map
}

// NewSchemas returns a finder that looks in the input, and then in sources.
func NewSchemas(sources Sources) *Schemas {
	learn := func(in engine.Input) *runCRDs { return &runCRDs{input: inInput(in)} }
	return &Schemas{sources: sources, run: engine.Survey[*runCRDs]{Learn: learn}}
}

// runCRDs is what one run has learnt.
type runCRDs struct {
	input crd.Finder
	// kinds has a func() *kindState for each lifecycle.GroupKind.
	kinds sync.Map
}

func inInput(in engine.Input) crd.Finder {
	in = in.Holding(crd.Kind)
	return crd.Finder(func(kind lifecycle.GroupKind) (last *crd.Definition, err error) {
		for root := range in.ObjectsIn(func(text []byte) bool { return crd.MayDefine(text, kind) }) {
			if crd.Is(root) && crd.KindOf(root) == kind {
				last, err = crd.Consume(root)
			}
		}
		return last, err
	}).Once()
}

func (s *Schemas) inTarget(target *capabilities.Target) crd.Finder {
	cached, found := s.recorded.Load(target)
	if !found {
		cached, _ = s.recorded.LoadOrStore(target, crd.In(crd.File{Name: "the target's recorded CRDs", Text: []byte(targetcrds.Of(target))}))
	}
	find, _ := cached.(crd.Finder)
	return find
}

// kindState is what is known of one kind.
type kindState struct {
	lifecycle.GroupKind
	target *capabilities.Target
	// current is the CRD that will be effective. Where it is nil, err may say why.
	current *crd.Definition
	err     error
	// everywhere are all the places that may know a version's schema, best first.
	everywhere []crd.Finder
}

// isCustom is false for Kubernetes's own kinds, and in a group that no CRD can have.
func isCustom(apiVersion, kind string) bool {
	group, _ := lifecycle.SplitAPIVersion(apiVersion)
	return strings.Contains(group, ".") && (!strings.HasSuffix(group, ".k8s.io") || !lifecycle.BuiltIn(apiVersion, kind))
}

// kind returns the state of the kind of that name in an apiVersion's group.
func (s *Schemas) kind(p *engine.Pass, apiVersion, name string) *kindState {
	group, _ := lifecycle.SplitAPIVersion(apiVersion)
	run, kind := s.run.Of(p), lifecycle.GroupKind{Group: group, Kind: name}
	once, found := run.kinds.Load(kind)
	if !found {
		target := p.Target
		once, _ = run.kinds.LoadOrStore(kind, sync.OnceValue(func() *kindState { return s.resolve(kind, run.input, target) }))
	}
	state, _ := once.(func() *kindState)
	return state()
}

func (s *Schemas) resolve(kind lifecycle.GroupKind, input crd.Finder, target *capabilities.Target) *kindState {
	offered := firstOf(s.sources.offered...)
	coming := firstOf(append([]crd.Finder{unlessAmong(input, offered)}, s.sources.installing...)...)
	present := firstOf(s.inTarget(target), s.sources.Cluster)
	k := &kindState{GroupKind: kind, target: target, everywhere: []crd.Finder{coming, present, offered}}
	if s.sources.stored {
		k.current, k.err = present(kind)
		return k
	}
	if k.current, k.err = firstOf(coming, present)(kind); k.current == nil && k.err == nil && len(k.listed()) == 0 {
		k.current, k.err = offered(kind)
	}
	return k
}

// firstOf asks finders in turn. It stops at an error, since a later answer might be the wrong one.
func firstOf(finders ...crd.Finder) crd.Finder {
	return func(kind lifecycle.GroupKind) (*crd.Definition, error) {
		for _, find := range finders {
			if find == nil {
				continue
			}
			if d, err := find(kind); d != nil || err != nil {
				return d, err
			}
		}
		return nil, nil
	}
}

// unlessAmong keeps an offered CRD from counting as installed because it was rendered into the input too.
func unlessAmong(input, offered crd.Finder) crd.Finder {
	return func(kind lifecycle.GroupKind) (*crd.Definition, error) {
		d, err := input(kind)
		if d == nil {
			return nil, err
		}
		if same, _ := offered(kind); same != nil && bytes.Equal(crd.Record(d), crd.Record(same)) {
			return nil, nil
		}
		return d, nil
	}
}

// listed names the versions under which the target's list has the kind, best first.
func (k *kindState) listed() []string {
	var versions []string
	for _, entry := range k.target.APIVersions() {
		if group, version := lifecycle.SplitAPIVersion(entry); group == k.Group && !strings.Contains(version, "/") && k.target.Serves(entry, k.Kind) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, crd.ByPriority)
	return versions
}

// served names the versions that are known to be served, best first.
func (k *kindState) served() []string {
	if k.current != nil {
		return k.current.Served()
	}
	return k.listed()
}

func (k *kindState) serves(apiVersion string) bool {
	if k.current == nil {
		return k.target.Serves(apiVersion, k.Kind)
	}
	version := k.current.Version(versionOf(apiVersion))
	return version != nil && version.Served
}

// definitionOf returns the best CRD that has a version, served or not, or nil.
func (k *kindState) definitionOf(apiVersion string) *crd.Definition {
	version := versionOf(apiVersion)
	if k.err != nil || k.current.Version(version) != nil {
		return k.current
	}
	for _, find := range k.everywhere {
		// Without an old schema a move is not shown to be exact, so an error here hides nothing.
		if d, _ := find(k.GroupKind); d.Version(version) != nil {
			return d
		}
	}
	return nil
}

func (k *kindState) schema(apiVersion string) *crd.Schema {
	return k.definitionOf(apiVersion).Schema(versionOf(apiVersion))
}

func versionOf(apiVersion string) string {
	_, version := lifecycle.SplitAPIVersion(apiVersion)
	return version
}

// Served returns the schema by which the target will judge an object as it is, or nil.
func (s *Schemas) Served(p *engine.Pass, apiVersion, kind string) *crd.Schema {
	if !isCustom(apiVersion, kind) {
		return nil
	}
	if k := s.kind(p, apiVersion, kind); k.serves(apiVersion) {
		return k.schema(apiVersion)
	}
	return nil
}

// Likely also answers for a version that is not served: with the schema that it
// had, or else that of the version to which it would move.
func (s *Schemas) Likely(p *engine.Pass, apiVersion, kind string) *crd.Schema {
	if !isCustom(apiVersion, kind) {
		return nil
	}
	k := s.kind(p, apiVersion, kind)
	if own := k.schema(apiVersion); own != nil || k.serves(apiVersion) {
		return own
	}
	if routes := s.routes(p, apiVersion, kind); len(routes) > 0 {
		return s.Served(p, routes[0].To, routes[0].Kind)
	}
	if k.current != nil && len(k.served()) > 0 {
		return k.current.Schema(k.served()[0])
	}
	return nil
}

// Known returns the schemas of all the kind's versions, in every copy of its CRD.
func (s *Schemas) Known(p *engine.Pass, apiVersion, kind string) []*crd.Schema {
	k := s.kind(p, apiVersion, kind)
	var schemas []*crd.Schema
	for _, find := range k.everywhere {
		d, _ := find(k.GroupKind)
		for i := 0; d != nil && i < len(d.Versions); i++ {
			schemas = append(schemas, d.Versions[i].Schema)
		}
	}
	return schemas
}

// routes returns the known ways from an apiVersion to those that the target serves, the furthest first.
func (s *Schemas) routes(p *engine.Pass, from, kind string) []known.Route {
	return slices.DeleteFunc(known.Routes(from, kind), func(route known.Route) bool {
		// The input's CRDs tell nothing of whether the cluster still has the old group.
		oldIsGone := lifecycle.SameGroup(from, route.To) || targetcrds.Complete(p.Target) || p.Target.Serves(route.To, route.Kind)
		return !oldIsGone || !s.kind(p, route.To, route.Kind).serves(route.To)
	})
}
