package engine

import (
	"cmp"
	"unique"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// note is a finding as its object holds it until the run ends. A large stream has
// tens of thousands, most of which differ only in their object and their line.
type note struct {
	// The shared finding has no line and no source. It has a Ref only where the object has been renamed since.
	unique.Handle[Finding]
	line int
}

func (p *Pass) note(outcome Outcome, o *Object, at *tree.Node, message, entry string) note {
	return note{unique.Make(Finding{Rule: p.rule, Outcome: outcome, Message: message, Entry: entry}), o.lineOf(at)}
}

// finding fills in what o knows.
func (n note) finding(o *Object) Finding {
	f := n.Value()
	f.Ref, f.Source, f.Line = cmp.Or(f.Ref, o.Given()), o.source, n.line
	return f
}

// withhold turns a repair into the fault that is left in place.
func (n *note) withhold(instead Rewording) {
	if f := n.Value(); f.changed() {
		f.Outcome, f.Message = Unfixed, instead(f.Message)
		n.Handle = unique.Make(f)
	}
}

// keepName has the note go on naming o as it is now.
func (n *note) keepName(o *Object) {
	f := n.Value()
	f.Ref = cmp.Or(f.Ref, o.Given())
	n.Handle = unique.Make(f)
}
