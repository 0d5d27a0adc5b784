package transforms

import (
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/patches"
)

// Rule is one kind of repair.
type Rule struct {
	// Name is what Options, findings and the chartshim/skip annotation call it.
	Name string
	// Summary says in one line what it does.
	Summary string
	// Doc explains it in a few paragraphs of Markdown.
	Doc string
	// Link is the upstream page that describes the fault.
	Link string
	// OptIn is true for a rule that runs only where Options.Enable names it.
	OptIn bool
	// Example is a small stream in which the rule finds something. It is empty for
	// a rule that needs a cluster, a chart or patches, which Apply does not run.
	Example Example
}

// Example is input that shows a rule at work.
type Example struct {
	// KubeVersion is the target to repair Input for.
	KubeVersion string
	Input       string
}

// Rules returns every rule, in the order in which they run.
func Rules() []Rule {
	var all []Rule
	for _, r := range rules.All() {
		if r.Name == patches.Name {
			r.Example = engine.Example{}
		}
		all = append(all, Rule{Name: r.Name, Summary: r.Summary, Doc: r.Doc, Link: r.Link, OptIn: r.OptIn, Example: Example(r.Example)})
	}
	return all
}
