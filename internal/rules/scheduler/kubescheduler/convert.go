package kubescheduler

import (
	"path"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// conversion is one try at taking a config from one version to another.
type conversion struct {
	config   *tree.Node
	from, to version
	span     Span
	notes    Notes
}

// steps each rewrite what their version no longer has. They run whatever version
// the config claims, since charts often switch only its apiVersion; a changed
// default, though, is pinned only where the conversion crosses that step.
var steps = []struct {
	to  version
	run func(*conversion)
}{
	{v1alpha2, (*conversion).toV1alpha2},
	{v1beta1, (*conversion).toV1beta1},
	{v1beta2, (*conversion).toV1beta2},
	{v1beta3, (*conversion).toV1beta3},
	{v1, (*conversion).toV1},
}

// Convert makes a config one that every release of span accepts. Where a note is
// Blocked, all are, and the config is as it was.
func Convert(config *tree.Node, span Span) Notes {
	at := config.Key("apiVersion")
	from, ok := versionOf(config)
	if !ok {
		return blocked(at, "no known kube-scheduler reads the config's apiVersion; the newest is %s", versions[v1].apiVersion)
	}
	if versions[from].since > span.Oldest {
		return blocked(at, "%s cannot read %s, which came with 1.%d: use a newer image", span.Oldest, from, versions[from].since)
	}
	var best *conversion
	for to := from; to <= v1 && versions[to].since <= span.Oldest; to++ {
		if span.Newest >= versions[to].gone {
			continue
		}
		next := convert(config.Clone(), from, to, span)
		if best != nil && len(next.notes.with(Lossy)) > len(best.notes.with(Lossy)) {
			break
		}
		if best = next; to == from && span.Newest < versions[from].deprecated {
			break
		}
	}
	switch {
	case best == nil:
		return blocked(at, "%s and %s share this config, and no version suits both: give each its own", span.Oldest, span.Newest)
	case len(best.notes.with(Blocked)) > 0:
		return best.notes.with(Blocked)
	case len(best.notes) > 0 && !wellFormed(config):
		return blocked(at, "the config does not suit %s, and its profiles, plugins or pluginConfig are malformed: correct them", span.Newest)
	case len(best.notes) > 0:
		*config = *best.config
	}
	return best.notes
}

// Strict reports whether releases of span refuse a config for a repeated key.
func Strict(config *tree.Node, span Span) bool {
	v, _ := versionOf(config)
	return v > v1alpha1 || span.Newest >= versions[v1alpha1].gone
}

func versionOf(config *tree.Node) (version, bool) {
	for v := range versions {
		if versions[v].apiVersion == config.Get("apiVersion").Text() {
			return version(v), true
		}
	}
	return 0, false
}

func (v version) String() string { return strings.TrimPrefix(versions[v].apiVersion, group) }

func convert(config *tree.Node, from, to version, span Span) *conversion {
	c := &conversion{config: config, from: from, to: to, span: span}
	if from != to {
		verb := "deprecates"
		if span.Newest >= versions[from].gone {
			verb = "refuses"
		}
		c.notes.add(Exact, config.Key("apiVersion"), "converted the config to %s, as %s %s %s", to, span.Newest, verb, from)
		config.Get("apiVersion").SetText(versions[to].apiVersion)
	}
	for _, step := range steps {
		if step.to <= to {
			step.run(c)
		}
	}
	if to >= v1beta1 {
		c.moveArgsVersions()
	}
	return c
}

// crosses reports whether the config was older than v, and will not be.
func (c *conversion) crosses(v version) bool { return c.from < v && v <= c.to }

// moveArgsVersions keeps args that name their apiVersion in step with the config.
func (c *conversion) moveArgsVersions() {
	for _, apiVersion := range c.config.All("profiles[].pluginConfig[].args.apiVersion") {
		if text := apiVersion.Text(); path.Dir(text)+"/" == group && text != versions[c.to].apiVersion {
			apiVersion.SetText(versions[c.to].apiVersion)
			c.notes.add(Exact, apiVersion, "moved the apiVersion of plugin args to %s", c.to)
		}
	}
}

// wellFormed reports whether all that the steps edit has the shape they expect.
func wellFormed(config *tree.Node) bool {
	all := func(is func(*tree.Node) bool, paths ...string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			found := slices.Concat(config.All(path), config.All("profiles[]."+path))
			return slices.ContainsFunc(found, func(n *tree.Node) bool { return !is(n) })
		})
	}
	return all((*tree.Node).IsList, "profiles", "pluginConfig", "plugins.*.enabled", "plugins.*.disabled") &&
		all((*tree.Node).IsMap, "profiles[]", "plugins", "plugins.*", "pluginConfig[]")
}
