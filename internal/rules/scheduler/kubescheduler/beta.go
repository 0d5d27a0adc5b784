package kubescheduler

import (
	"net"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// toV1beta2 merges the resource scorers into NodeResourcesFit, and drops three plugins.
func (c *conversion) toV1beta2() {
	for _, p := range profiles(c.config) {
		c.mergeResourceScorers(p)
		c.replaceNodeLabel(p)
		c.dropPlugin(p, v1beta2, "NodePreferAvoidPods", "nodes' preferAvoidPods annotations are now ignored, so taint those nodes")
		c.dropPlugin(p, v1beta2, "ServiceAffinity", "a Service's pods are no longer placed by node labels, so give them pod affinity")

		spread := p.settings(podTopologySpread).Get("args")
		if spread.Get("defaultConstraints").Len() > 0 && spread.Default("defaultingType", tree.String("List")) {
			c.notes.add(Exact, spread, "set %s's defaultingType to List, which its defaultConstraints need", podTopologySpread)
		}
	}
	for _, key := range bindAddresses {
		_, port, _ := net.SplitHostPort(c.config.Get(key).Text())
		refused := c.to >= v1beta3 || c.span.Newest >= plainHTTPGone && c.config.Get(key).Text() != "" && port != "0"
		if at := c.config.Key(key); at != nil && refused {
			c.config.Delete(key)
			c.notes.add(Exact, at, "dropped %s: health and metrics are served on the secure port", key)
		}
	}
}

var bindAddresses = []string{"healthzBindAddress", "metricsBindAddress"}

// dropPlugin removes a plugin that went with a version, and has no successor.
func (c *conversion) dropPlugin(p profile, goneIn version, name, loss string) {
	if at := p.enabled("*", name); at != nil {
		p.remove(name)
		c.notes.add(Lossy, at, "dropped %s, which has no equivalent: %s", name, loss)
	}
	c.dropIdleArgs(p, name, c.crosses(goneIn))
}

// dropIdleArgs removes the args of a plugin that is gone, where the scheduler
// might refuse them.
func (c *conversion) dropIdleArgs(p profile, name string, refused bool) {
	if at := p.settings(name); at != nil && refused {
		p.remove(name)
		c.notes.add(Exact, at, "dropped the args of %s, which is gone and was not enabled", name)
	}
}

// replaceNodeLabel says the same with an affinity that is added to every pod.
func (c *conversion) replaceNodeLabel(p profile) {
	at := p.enabled("*", nodeLabel)
	if at == nil {
		c.dropIdleArgs(p, nodeLabel, c.crosses(v1beta2))
		return
	}
	args := p.settings(nodeLabel).Get("args")
	expressions := func(present, absent string) []*tree.Node {
		var all []*tree.Node
		for _, list := range []struct{ key, operator string }{{present, "Exists"}, {absent, "DoesNotExist"}} {
			for _, label := range args.Get(list.key).Texts() {
				all = append(all, tree.Map(tree.F("key", tree.String(label)), tree.F("operator", tree.String(list.operator))))
			}
		}
		return all
	}
	everywhere := p.enabled(multiPoint, nodeLabel) != nil
	if required := expressions("presentLabels", "absentLabels"); len(required) > 0 && (everywhere || p.enabled(filter, nodeLabel) != nil) {
		selector := p.ensureArgs(nodeAffinity).Ensure("addedAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
		if !p.runs(filter, nodeAffinity) || selector.Len() > 0 {
			c.notes.add(Blocked, at, "%s is gone: require its labels in %s's addedAffinity", nodeLabel, nodeAffinity)
		}
		appendTo(selector, "nodeSelectorTerms", tree.Map(tree.F("matchExpressions", tree.List(required...))))
	}
	if everywhere || p.enabled(score, nodeLabel) != nil {
		for _, preferred := range expressions("presentLabelsPreference", "absentLabelsPreference") {
			appendTo(p.ensureArgs(nodeAffinity).Ensure("addedAffinity"), "preferredDuringSchedulingIgnoredDuringExecution", tree.Map(
				tree.F("weight", tree.Int(1)),
				tree.F("preference", tree.Map(tree.F("matchExpressions", tree.List(preferred))))))
		}
	}
	p.remove(nodeLabel)
	c.notes.add(Lossy, at, "replaced %s by %s's addedAffinity: the same nodes are allowed, but scores differ", nodeLabel, nodeAffinity)
}

// toV1beta3 raises three default weights, and makes multiPoint work.
func (c *conversion) toV1beta3() {
	if !c.crosses(v1beta3) {
		return
	}
	for _, p := range ensureProfiles(c.config) {
		if len(p.All("plugins.multiPoint.*[]")) > 0 {
			c.notes.add(Lossy, p.Get("plugins").Key(multiPoint), "multiPoint now takes effect, though %s ignored it", c.from)
		}
		c.pinWeights(p, "TaintToleration", nodeAffinity, interPodAffinity)
	}
}

// pinWeights keeps default plugins at the weight 1, where they had it by default.
func (c *conversion) pinWeights(p profile, names ...string) {
	var pinned []string
	for _, name := range names {
		if !p.runs(score, name) || p.enabled(score, name) != nil || p.enabled(multiPoint, name) != nil {
			continue
		}
		if c.to == v1beta1 {
			p.disable(score, name) // else it would be registered twice
		}
		p.enable(score, newEntry(name, tree.F("weight", tree.Int(1))))
		pinned = append(pinned, name)
	}
	if len(pinned) > 0 {
		c.notes.add(Exact, nil, "pinned the old default weight, 1, for %s", strings.Join(pinned, ", "))
	}
}

// toV1 drops SelectorSpread, and in later releases the clouds' volume limits.
func (c *conversion) toV1() {
	for _, p := range profiles(c.config) {
		c.replaceSelectorSpread(p)
		if c.span.Newest < cloudLimitsGone {
			continue
		}
		for _, name := range []string{"AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits"} {
			if at := p.enabled("*", name); at != nil {
				p.replace(name, nodeVolumeLimits, "preFilter", filter)
				c.notes.add(Exact, at, "left the work of %s, which %s refuses, to %s", name, c.span.Newest, nodeVolumeLimits)
			}
			c.dropIdleArgs(p, name, true)
		}
	}
}

func (c *conversion) replaceSelectorSpread(p profile) {
	at := p.enabled("*", selectorSpread)
	if at == nil {
		c.dropIdleArgs(p, selectorSpread, c.crosses(v1) || c.span.Oldest < versions[v1beta3].gone)
		return
	}
	p.replace(selectorSpread, podTopologySpread, preScore, score)
	if p.runs(score, podTopologySpread) && !p.runs(preScore, podTopologySpread) {
		p.enable(preScore, newEntry(podTopologySpread))
	}
	if p.settings(podTopologySpread).Get("args", "defaultConstraints").Len() == 0 {
		p.ensureArgs(podTopologySpread).Set("defaultingType", tree.String("System"))
	}
	c.notes.add(Lossy, at, "replaced %s by %s's default constraints, which spread pods alike but score differently", selectorSpread, podTopologySpread)
}
