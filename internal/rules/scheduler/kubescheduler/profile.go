package kubescheduler

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Extension points.
const (
	multiPoint = "multiPoint"
	filter     = "filter"
	postFilter = "postFilter"
	preScore   = "preScore"
	score      = "score"
)

// Plugins.
const (
	defaultPreemption        = "DefaultPreemption"
	interPodAffinity         = "InterPodAffinity"
	leastAllocated           = "NodeResourcesLeastAllocated"
	mostAllocated            = "NodeResourcesMostAllocated"
	nodeAffinity             = "NodeAffinity"
	nodeLabel                = "NodeLabel"
	nodeResourcesFit         = "NodeResourcesFit"
	nodeVolumeLimits         = "NodeVolumeLimits"
	podTopologySpread        = "PodTopologySpread"
	requestedToCapacityRatio = "RequestedToCapacityRatio"
	selectorSpread           = "SelectorSpread"
	volumeBinding            = "VolumeBinding"
)

// profile is an entry of a config's profiles.
type profile struct{ *tree.Node }

func profiles(config *tree.Node) []profile {
	var all []profile
	for _, node := range config.All("profiles[]") {
		all = append(all, profile{node})
	}
	return all
}

// ensureProfiles writes out the default profile where a config has none.
func ensureProfiles(config *tree.Node) []profile {
	if len(profiles(config)) == 0 {
		config.Set("profiles", tree.List(tree.Map(tree.F("schedulerName", tree.String(defaultName)))))
	}
	return profiles(config)
}

func nameOf(entry *tree.Node) string { return entry.Get("name").Text() }

func named(name string) func(*tree.Node) bool {
	return func(entry *tree.Node) bool { return nameOf(entry) == name }
}

func find(entries []*tree.Node, name string) *tree.Node {
	if i := slices.IndexFunc(entries, named(name)); i >= 0 {
		return entries[i]
	}
	return nil
}

func newEntry(name string, fields ...tree.Field) *tree.Node {
	return tree.Map(append([]tree.Field{tree.F("name", tree.String(name))}, fields...)...)
}

// appendTo adds an item to a list of parent, which it makes if need be.
func appendTo(parent *tree.Node, key string, item *tree.Node) {
	if parent.Get(key).Len() == 0 {
		parent.Set(key, tree.List())
	}
	parent.Get(key).Append(item)
}

// removeFrom deletes items of a list of parent, and the list once it is empty.
func removeFrom(parent *tree.Node, key string, unwanted func(*tree.Node) bool) {
	if parent.Get(key).DeleteItems(unwanted) && parent.Get(key).Len() == 0 {
		parent.Delete(key)
	}
}

// enabled returns a plugin's entry at an extension point, or at any for "*".
func (p profile) enabled(point, name string) *tree.Node {
	return find(p.All("plugins."+point+".enabled[]"), name)
}

func (p profile) disables(point, name string) bool {
	entries := p.Get("plugins", point, "disabled").Items()
	return find(entries, name) != nil || find(entries, "*") != nil
}

// runs reports whether one of the default plugins is on at an extension point.
func (p profile) runs(point, name string) bool {
	everywhere := p.enabled(multiPoint, name) != nil || !p.disables(multiPoint, name)
	return p.enabled(point, name) != nil || everywhere && !p.disables(point, name)
}

func (p profile) enable(point string, entry *tree.Node) {
	appendTo(p.Ensure("plugins", point), "enabled", entry)
}

func (p profile) disable(point, name string) {
	if !p.disables(point, name) {
		appendTo(p.Ensure("plugins", point), "disabled", newEntry(name))
	}
}

// settings returns a plugin's entry of pluginConfig, or nil.
func (p profile) settings(name string) *tree.Node { return find(p.All("pluginConfig[]"), name) }

func (p profile) ensureArgs(name string) *tree.Node {
	if p.settings(name) == nil {
		appendTo(p.Node, "pluginConfig", newEntry(name))
	}
	return p.settings(name).Ensure("args")
}

// remove takes a plugin out of every enabled list, and its args with it. It
// stays under disabled, where no release minds it.
func (p profile) remove(name string) {
	p.Get("plugins").DeleteFields(func(_ string, set *tree.Node) bool {
		had := set.Len()
		removeFrom(set, "enabled", named(name))
		return had > 0 && set.Len() == 0
	})
	removeFrom(p.Node, "pluginConfig", named(name))
}

// replace removes a plugin. A default one takes its place and weight at those of
// points where it was not running yet.
func (p profile) replace(old, successor string, points ...string) {
	for _, point := range points {
		entry := p.enabled(point, old)
		if entry == nil && p.enabled(multiPoint, old) != nil && !p.disables(point, old) && !p.runs(point, successor) {
			entry = p.enabled(multiPoint, old).Clone()
			p.enable(point, entry)
		}
		if entry != nil && !p.runs(point, successor) {
			entry.Get("name").SetText(successor)
		}
	}
	p.remove(old)
}
