package transforms

import (
	"fmt"
	"slices"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// pass is what a rule is given: the target, the options, and a way to report.
// An edit reaches the output only together with a fixed or lossy finding.
type pass struct {
	rule    string
	target  *capabilities.Target
	options *Options
	// objects is the whole stream, in order, without what was dropped. Only
	// across has it. Choose by kind and name first: root has to parse.
	objects []*object
	// atEnd, which across may set, runs once every other rule has.
	atEnd func()
}

// fixed reports an exact repair of o. at is the faulty field, or nil for the object.
func (p *pass) fixed(o *object, at *tree.Node, format string, args ...any) {
	p.report(Fixed, o, at, fmt.Sprintf(format, args...))
}

// lossy reports the nearest repair, and what differs.
func (p *pass) lossy(o *object, at *tree.Node, format string, args ...any) {
	p.report(Lossy, o, at, fmt.Sprintf(format, args...))
}

// unfixed reports a fault that was left, and what to do.
func (p *pass) unfixed(o *object, at *tree.Node, format string, args ...any) {
	p.report(Unfixed, o, at, fmt.Sprintf(format, args...))
}

func (p *pass) report(outcome Outcome, o *object, at *tree.Node, message string) {
	if p.exempts(o) {
		return
	}
	o.findings = append(o.findings, Finding{
		Rule: p.rule, Outcome: outcome, Message: message,
		APIVersion: o.givenAPIVersion, Kind: o.kind, Namespace: o.namespace, Name: o.name,
		Source: o.source, Line: o.lineOf(at),
	})
	if outcome != Unfixed {
		o.document.edited = true
	}
}

// exempts reports whether o's skip annotation names this rule. each never sees
// such an object; across may read it, and must not edit it.
func (p *pass) exempts(o *object) bool {
	return slices.Contains(o.skips, p.rule) || slices.Contains(o.skips, allRules)
}
