package kubescheduler

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// oldScorers each became a scoringStrategy of NodeResourcesFit.
var oldScorers = []string{mostAllocated, requestedToCapacityRatio, leastAllocated}

// scorer is a plugin that scores nodes by their resources.
type scorer struct {
	name string
	// entry is nil for the one that is on by default.
	entry *tree.Node
}

// weightOf takes an absent weight for 1, as the scheduler does.
func weightOf(entry *tree.Node) int64 {
	weight, _ := entry.Get("weight").Int()
	return max(weight, 1)
}

// mergeResourceScorers gives NodeResourcesFit the weight and strategy of the old
// plugin that scored resources. Without the strategy, a scheduler that packed
// pods would start, and spread them.
func (c *conversion) mergeResourceScorers(p profile) {
	usesOld := slices.ContainsFunc(oldScorers, func(name string) bool { return p.enabled("*", name) != nil })
	if !usesOld && !c.crosses(v1beta2) {
		return
	}
	active := c.activeScorers(p)
	if len(active) == 0 {
		if !p.disables(score, nodeResourcesFit) {
			p.disable(score, nodeResourcesFit)
			c.notes.add(Exact, nil, "disabled %s at score, as %s was", nodeResourcesFit, leastAllocated)
		}
	} else {
		// The first of the heaviest, so the author's choice beats the default.
		kept := slices.MaxFunc(active, func(a, b scorer) int { return cmp.Compare(weightOf(a.entry), weightOf(b.entry)) })
		c.keepScorer(p, kept)
		for _, lost := range active {
			if lost != kept {
				c.notes.add(Lossy, lost.entry, "%s no longer scores beside %s: %s has only one strategy", lost.name, kept.name, nodeResourcesFit)
			}
		}
	}
	for _, name := range oldScorers {
		if p.enabled("*", name) != nil || p.settings(name) != nil {
			p.remove(name)
		}
	}
	if usesOld && len(active) == 0 {
		c.notes.add(Exact, nil, "dropped removed scoring plugins that were not enabled at score")
	}
}

func (c *conversion) activeScorers(p profile) []scorer {
	var active []scorer
	for _, name := range oldScorers {
		entry := p.enabled(score, name)
		if entry == nil && !p.disables(score, name) {
			entry = p.enabled(multiPoint, name)
		}
		if entry != nil {
			active = append(active, scorer{name, entry})
		}
	}
	if entry := p.enabled(score, nodeResourcesFit); entry != nil {
		active = append(active, scorer{nodeResourcesFit, entry})
	}
	if c.crosses(v1beta2) && !p.disables(score, leastAllocated) && p.enabled(score, leastAllocated) == nil {
		active = append(active, scorer{name: leastAllocated})
	}
	return active
}

func (c *conversion) keepScorer(p profile, kept scorer) {
	if kept.name == nodeResourcesFit {
		return
	}
	set := p.Get("plugins", score)
	removeFrom(set, "enabled", named(nodeResourcesFit))
	args := p.settings(kept.name).Get("args")
	switch {
	case kept.entry == nil:
		// Disabling it at score did nothing in v1beta1, where it did not score.
		removeFrom(set, "disabled", named(nodeResourcesFit))
		if args.Get("resources") == nil {
			return
		}
	case p.enabled(score, kept.name) == nil:
		p.enable(score, newEntry(nodeResourcesFit, tree.F("weight", tree.Int(weightOf(kept.entry)))))
	default:
		kept.entry.Get("name").SetText(nodeResourcesFit)
	}
	name := strings.TrimPrefix(kept.name, "NodeResources")
	strategy := p.ensureArgs(nodeResourcesFit).Ensure("scoringStrategy")
	if contradicts(strategy, name, args) {
		c.notes.add(Blocked, strategy, "%s is gone, and %s's scoringStrategy says otherwise: keep only the scoringStrategy that you mean", kept.name, nodeResourcesFit)
	}
	strategy.Set("type", tree.String(name))
	strategy.Put(args.Take("resources"))
	c.scaleWeights(strategy.All("resources[]"))
	if args.Get("shape") != nil {
		strategy.Ensure("requestedToCapacityRatio").Put(args.Take("shape"))
	}
	c.notes.add(Exact, kept.entry, "replaced %s by %s with the same weight and the scoringStrategy %s", kept.name, nodeResourcesFit, name)
}

// contradicts reports whether an old scorer would overwrite what a strategy has.
func contradicts(strategy *tree.Node, name string, args *tree.Node) bool {
	differ := func(a, b *tree.Node) bool { return a != nil && b != nil && !tree.Equal(a, b) }
	return differ(strategy.Get("type"), tree.String(name)) || differ(strategy.Get("resources"), args.Get("resources")) ||
		differ(strategy.Get("requestedToCapacityRatio", "shape"), args.Get("shape"))
}

// scaleWeights brings resources' weights down to what NodeResourcesFit takes.
// Only their proportions count.
func (c *conversion) scaleWeights(resources []*tree.Node) {
	const limit = 100
	var heaviest int64
	for _, resource := range resources {
		heaviest = max(heaviest, weightOf(resource))
	}
	if heaviest <= limit {
		return
	}
	outcome, proportions := Exact, "the same"
	for _, resource := range resources {
		scaled := float64(weightOf(resource)) * limit / float64(heaviest)
		if scaled != math.Round(scaled) {
			outcome, proportions = Lossy, "nearly the same"
		}
		resource.Set("weight", tree.Int(max(int64(math.Round(scaled)), 1)))
	}
	c.notes.add(outcome, resources[0], "scaled resources' weights to at most %d, as %s requires, in %s proportions", limit, nodeResourcesFit, proportions)
}
