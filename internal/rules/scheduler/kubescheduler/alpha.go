package kubescheduler

import (
	"slices"
	"strings"
	"time"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// v1alpha1Fields are all that it had, with profiles and extenders, which are
// plainly meant. It ignored any other, and later versions refuse them.
var v1alpha1Fields = []struct {
	path  string
	names []string
}{
	{"", []string{
		"apiVersion", "kind", "schedulerName", "algorithmSource", "hardPodAffinitySymmetricWeight", "leaderElection",
		"clientConnection", "healthzBindAddress", "metricsBindAddress", "enableProfiling", "enableContentionProfiling",
		"disablePreemption", "percentageOfNodesToScore", "bindTimeoutSeconds", "podInitialBackoffSeconds",
		"podMaxBackoffSeconds", "plugins", "pluginConfig", "profiles", "extenders",
	}},
	{"leaderElection", []string{
		"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod", "resourceLock", "resourceName",
		"resourceNamespace", "lockObjectName", "lockObjectNamespace",
	}},
	{"clientConnection", []string{"kubeconfig", "acceptContentTypes", "contentType", "qps", "burst"}},
}

// toV1alpha2 brings profiles, and ends Policy files and lenient decoding.
func (c *conversion) toV1alpha2() {
	if c.crosses(v1alpha2) {
		c.dropIgnoredFields()
		if plugins := c.config.Get("plugins"); plugins.Get(preScore) == nil && plugins.Rename(postFilter, preScore) {
			c.notes.add(Exact, plugins.Key(preScore), "renamed the extension point postFilter to preScore")
		}
	}
	c.gatherProfile()
	c.moveToArgs("hardPodAffinitySymmetricWeight", interPodAffinity, "hardPodAffinityWeight")
	c.renameLockField("lockObjectName", "resourceName")
	c.renameLockField("lockObjectNamespace", "resourceNamespace")
	c.replaceAlgorithmSource()
}

func (c *conversion) dropIgnoredFields() {
	var dropped []string
	for _, fields := range v1alpha1Fields {
		for _, parent := range c.config.All(fields.path) {
			parent.DeleteFields(func(key string, _ *tree.Node) bool {
				unknown := !slices.Contains(fields.names, key)
				if unknown {
					dropped = append(dropped, key)
				}
				return unknown
			})
		}
	}
	if len(dropped) > 0 {
		c.notes.add(Exact, nil, "dropped %s, which v1alpha1 ignored and later versions refuse", strings.Join(dropped, ", "))
	}
}

func (c *conversion) gatherProfile() {
	keys := []string{"schedulerName", "plugins", "pluginConfig"}
	keys = slices.DeleteFunc(keys, func(key string) bool { return c.config.Key(key) == nil })
	if len(keys) == 0 {
		return
	}
	at := c.config.Key(keys[0])
	if len(profiles(c.config)) == 0 {
		c.config.PutBefore(keys[0], tree.F("profiles", tree.List(tree.Map())))
	}
	first := profiles(c.config)[0]
	for _, key := range keys {
		field := c.config.Take(key)
		if own := first.Get(key); own == nil {
			first.Put(field)
		} else if !tree.Equal(own, field.Value()) {
			c.notes.add(Blocked, at, "%s is both at the top of the config, which %s refuses, and in its profile: keep the profile's", key, c.to)
		}
	}
	c.notes.add(Exact, at, "moved %s into profiles", strings.Join(keys, ", "))
}

// moveToArgs turns a top-level field into an arg of a plugin, in every profile.
func (c *conversion) moveToArgs(key, plugin, arg string) {
	at := c.config.Key(key)
	if at == nil {
		return
	}
	if field := c.config.Take(key); field.Value() != nil {
		for _, p := range ensureProfiles(c.config) {
			if args := p.ensureArgs(plugin); args.Get(arg) == nil {
				args.Put(field.As(arg).With(field.Value().Clone()))
			}
		}
	}
	c.notes.add(Exact, at, "moved %s to %s's %s", key, plugin, arg)
}

func (c *conversion) renameLockField(old, current string) {
	election := c.config.Get("leaderElection")
	at := election.Key(old)
	switch was, is := election.Get(old).Text(), election.Get(current).Text(); {
	case at == nil:
		return
	case is == "":
		election.Rename(old, current)
	case was == "" || was == is:
		election.Delete(old)
	default:
		c.notes.add(Blocked, at, "leaderElection's %s and %s differ: keep only %s", old, current, current)
	}
	c.notes.add(Exact, at, "renamed leaderElection.%s to %s", old, current)
}

func (c *conversion) replaceAlgorithmSource() {
	at := c.config.Key("algorithmSource")
	if at == nil {
		return
	}
	source := c.config.Take("algorithmSource").Value()
	switch provider := source.Get("provider").Text(); {
	case source.Get("policy") != nil:
		c.notes.add(Blocked, at, "%s has no algorithmSource.policy: %s", c.span.Newest, rewritePolicy)
	case provider == "" || provider == defaultProvider:
		c.notes.add(Exact, at, "dropped algorithmSource, which named the default")
	case provider == "ClusterAutoscalerProvider":
		// That provider was the default one with MostAllocated for LeastAllocated.
		for _, p := range ensureProfiles(c.config) {
			if !p.disables(score, mostAllocated) && p.enabled(score, mostAllocated) == nil {
				p.enable(score, newEntry(mostAllocated, tree.F("weight", tree.Int(1))))
			}
			p.disable(score, leastAllocated)
		}
		c.notes.add(Exact, at, "replaced algorithmSource.provider by scoring that packs pods as it did")
	default:
		c.notes.add(Blocked, at, "%s has no algorithmSource.provider: enable the provider's plugins in a profile", c.span.Newest)
	}
}

// toV1beta1 makes plugins of preemption and volume binding, types the args, and
// doubles the default weight of spreading.
func (c *conversion) toV1beta1() {
	c.moveToArgs("bindTimeoutSeconds", volumeBinding, "bindTimeoutSeconds")
	if at := c.config.Key("disablePreemption"); at != nil {
		if c.config.Take("disablePreemption").Value().IsTrue() {
			for _, p := range ensureProfiles(c.config) {
				p.disable(postFilter, defaultPreemption)
			}
			c.notes.add(Exact, at, "replaced disablePreemption by disabling %s", defaultPreemption)
		} else {
			c.notes.add(Exact, at, "dropped disablePreemption, which was off")
		}
	}
	for _, p := range profiles(c.config) {
		c.foldUnreserve(p)
		c.renameDefaultSpread(p)
		c.dropPlugin(p, v1beta1, "NodeResourceLimits", "nodes that can meet a pod's limits are no longer preferred")
		if c.crosses(v1beta1) {
			c.respellArgs(p)
		}
	}
	if c.crosses(v1beta1) {
		for _, p := range ensureProfiles(c.config) {
			c.pinWeights(p, podTopologySpread)
		}
	}
	for _, extender := range c.config.All("extenders[]") {
		c.convertExtender(extender)
	}
}

func (c *conversion) foldUnreserve(p profile) {
	at := p.Get("plugins").Key("unreserve")
	if at == nil {
		return
	}
	reserving := map[string]bool{}
	for _, entry := range p.All("plugins.reserve.enabled[]") {
		reserving[nameOf(entry)] = true
	}
	for _, entry := range p.Get("plugins").Take("unreserve").Value().All("enabled[]") {
		if !reserving[nameOf(entry)] {
			p.enable("reserve", entry)
		}
	}
	c.notes.add(Exact, at, "folded the extension point unreserve into reserve")
}

func (c *conversion) renameDefaultSpread(p profile) {
	const old = "DefaultPodTopologySpread"
	if !c.crosses(v1beta1) && p.enabled("*", old) == nil {
		return
	}
	for _, entry := range p.All("plugins.*.*[]") {
		if nameOf(entry) == old {
			entry.Get("name").SetText(selectorSpread)
			c.notes.add(Exact, entry, "renamed %s to %s", old, selectorSpread)
		}
	}
	// Its work has since moved to another plugin, which would spread pods again.
	wasOff := p.disables(score, selectorSpread) && p.enabled(score, selectorSpread) == nil
	if wasOff && p.runs(score, podTopologySpread) && c.span.Oldest >= systemSpreadingSince &&
		p.ensureArgs(podTopologySpread).Default("defaultingType", tree.String("List")) {
		c.notes.add(Exact, nil, "switched off %s's default constraints, as %s was off", podTopologySpread, old)
	}
}

// respellArgs corrects the capitals of built-in plugins' args, which the alpha
// versions did not mind.
func (c *conversion) respellArgs(p profile) {
	for _, name := range []string{interPodAffinity, nodeLabel, nodeResourcesFit, podTopologySpread, requestedToCapacityRatio} {
		c.respell(p.settings(name).Get("args"), "hardPodAffinityWeight", "presentLabels", "absentLabels", "presentLabelsPreference",
			"absentLabelsPreference", "ignoredResources", "defaultConstraints", "shape", "resources")
	}
	for _, item := range p.settings(requestedToCapacityRatio).All("args.*[]") {
		c.respell(item, "utilization", "score", "name", "weight")
	}
}

// convertExtender rewrites one in the form that v1alpha2 shared with Policy files.
func (c *conversion) convertExtender(extender *tree.Node) {
	c.respell(extender, "urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "weight", "bindVerb", "enableHTTPS",
		"tlsConfig", "httpTimeout", "nodeCacheCapable", "managedResources", "ignorable")
	c.respell(extender.Get("tlsConfig"), "insecure", "serverName", "certFile", "keyFile", "caFile", "certData", "keyData", "caData")
	for _, resource := range extender.All("managedResources[]") {
		c.respell(resource, "name", "ignoredByScheduler")
	}
	timeout := extender.Get("httpTimeout")
	if nanoseconds, ok := timeout.Int(); ok {
		timeout.SetText(time.Duration(nanoseconds).String())
		c.notes.add(Exact, timeout, "wrote an extender's httpTimeout as a duration, not in nanoseconds")
	}
}

func (c *conversion) respell(parent *tree.Node, names ...string) {
	for _, name := range names {
		if parent.Key(name) != nil {
			continue
		}
		for key := range parent.Fields() {
			if strings.EqualFold(key, name) {
				parent.Rename(key, name)
				c.notes.add(Exact, parent.Key(name), "corrected the capitals of field names in extenders or plugin args")
				break
			}
		}
	}
}
