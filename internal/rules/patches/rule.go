// Package patches makes the user's own changes, written as for kustomize.
package patches

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// Name is the name of the rule.
const Name = "patch"

// Config is the user's changes, and what they are applied to.
type Config struct {
	Patches []Patch
	Images  []Image
	// Release and Chart are empty where they are not known.
	Release, Chart string
	Pods           podspecs.Finder
}

// Scope is what every entry may add to kustomize's fields.
type Scope struct {
	// Release and Chart limit the entry to one of that name. Chart may be a subchart.
	Release, Chart string
	// Optional lets it match nothing, or fail to apply, in silence.
	Optional bool
	// Place is where it is written, for messages.
	Place string
}

// Example is what the rule's example is patched with.
func Example() []Patch {
	return []Patch{{Target: &Target{Kind: "Service"}, Patch: "- {op: add, path: /spec/ipFamilyPolicy, value: PreferDualStack}"}}
}

// Rule applies the patches in order, and then the images, as kustomize does.
func Rule(c Config) engine.Rule {
	rule := engine.Rule{
		Name:    Name,
		Summary: "Applies the config file's patches and images",
		Doc: "This rule applies [your own changes](patches.md), after the repairs. A patch that matches nothing, or cannot be " +
			"applied, is `unfixed` unless you mark it `optional`.\n\n" +
			"The example is patched with this config:\n\n" +
			"    patches:\n" +
			"      - target: {kind: Service}\n" +
			"        patch: |\n" +
			"          " + Example()[0].Patch,
		Link: "https://kubectl.docs.kubernetes.io/references/kustomize/kustomization/patches/",
		Example: engine.Example{KubeVersion: "1.34", Input: `apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
    - port: 80 # the chart's own comment
`},
		Needs: engine.Needs{CRDBodies: slices.ContainsFunc(c.Patches, Patch.mayReachCRDs)},
	}
	if len(c.Patches)+len(c.Images) > 0 {
		rule.Amend = c.amend
	}
	return rule
}

func (c Config) amend(p *engine.Pass) {
	deleted, renamed := map[*engine.Object]bool{}, renames{}
	for i, patch := range c.Patches {
		if e := c.entry(p, fmt.Sprintf("patches[%d]", i), patch.Scope, deleted); e != nil {
			e.renamed = renamed
			patch.applyTo(e, deleted)
		}
	}
	renamed.follow(p, deleted, c.Pods)
	for i, image := range c.Images {
		if e := c.entry(p, fmt.Sprintf("images[%d]", i), image.Scope, deleted); e != nil {
			image.applyTo(e, c.Pods)
		}
	}
}

// entry is a patch or an image at work.
type entry struct {
	engine.Entry
	pass     *engine.Pass
	optional bool
	// label is how messages call it.
	label string
	// objects are those in its scope.
	objects []*engine.Object
	// renamed is shared by all patches.
	renamed renames
}

// entry returns nil for one that is meant for another release or chart.
func (c Config) entry(p *engine.Pass, name string, scope Scope, deleted map[*engine.Object]bool) *entry {
	e := &entry{Entry: p.Entry(name), pass: p, optional: scope.Optional, label: name}
	if scope.Place != "" {
		e.label += " (" + scope.Place + ")"
	}
	if scope.Release != "" && scope.Release != c.Release {
		if c.Release == "" && !scope.Optional {
			p.Warn(fmt.Sprintf("%s is for the release %s, and was passed over, since no release's name is known here: --helm-release gives it", e.label, scope.Release))
		}
		return nil
	}
	wholeChart := scope.Chart == "" || scope.Chart == c.Chart
	inScope, chartKnown := wholeChart, c.Chart != ""
	for _, o := range p.Objects() {
		chartKnown = chartKnown || o.Source() != ""
		if wholeChart || isOfChart(o.Source(), scope.Chart) {
			if inScope = true; !deleted[o] && !p.Exempts(o) {
				e.objects = append(e.objects, o)
			}
		}
	}
	if inScope {
		return e
	}
	if !chartKnown && !scope.Optional && !p.Partial() {
		p.Warn(fmt.Sprintf("%s is for the chart %s, and was passed over, since no object names its chart in a \"# Source:\" comment", e.label, scope.Chart))
	}
	return nil
}

// isOfChart reads a template's path, such as shop/charts/redis/templates/a.yaml.
func isOfChart(source, chart string) bool {
	for {
		name, rest, _ := strings.Cut(source, "/")
		if name == chart {
			return true
		}
		var inSubchart bool
		if source, inSubchart = strings.CutPrefix(rest, "charts/"); !inSubchart {
			return false
		}
	}
}

func (e *entry) unmatched(sought engine.Ref, hint string) {
	if !e.optional {
		e.Unmatched(sought, e.label+" matches nothing"+hint+": correct it, limit it to its release or chart, or mark it optional")
	}
}

func (e *entry) failed(o *engine.Object, err error) {
	if !e.optional {
		e.Failed(o, fmt.Sprintf("%s cannot apply, since %v: correct it, or mark it optional", e.label, err))
	}
}
