package engine

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Advise tells of something in o that works today, but is deprecated or suspect.
// It keeps no edit. A rule that has an Advise step calls it only there.
func (p *Pass) Advise(o *Object, at *tree.Node, format string, args ...any) {
	if !p.Exempts(o) {
		o.advice = p.run.add(o.advice, p.note(Advised, o, at, fmt.Sprintf(format, args...), ""))
	}
}

// advise runs every Advise step on o, in place of what they said of it before.
func (d *document) advise(o *Object) {
	p := &Pass{Target: d.run.Target, run: d.run}
	for i := range d.run.Advisers {
		rule := &d.run.Advisers[i]
		o.advice = slices.DeleteFunc(o.advice, func(n note) bool { return n.Value().Rule == rule.Name })
		if p.rule = rule.Name; !o.dropped && !p.Exempts(o) {
			rule.Advise(p, o)
		}
	}
	o.outdatedAdvice = false
}
