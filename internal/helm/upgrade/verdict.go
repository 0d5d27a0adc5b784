package upgrade

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/helm/exec"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// verdict is what a rule makes of an object, from the cluster's answers.
type verdict struct {
	*object
	rule    string
	outcome engine.Outcome
	message string
	// edit, if set, changes the object in the manifest. It must not depend on a random value.
	edit func(root *tree.Node)
	// stops says that Helm would surely fail on the object.
	stops bool
}

func (v verdict) finding() engine.Finding {
	return engine.Finding{Rule: v.rule, Outcome: v.outcome, Message: v.message, Ref: v.ref, Source: v.source}
}

// runs reports whether a rule is on for an object.
func (p *planner) runs(rule string, o *object) bool {
	on, known := p.rulesOn[rule]
	if !known {
		on = p.Options.Runs(rule)
		p.rulesOn[rule] = on
	}
	return on && !engine.SkipsOf(o.root).Covers(rule)
}

// edited makes the verdicts' edits in a stream that the rules have repaired.
func (r Repairer) edited(stream []byte, verdicts []verdict) ([]byte, error) {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.edit == nil })
	if len(verdicts) == 0 {
		return stream, nil
	}
	edits := engine.Rule{Each: func(p *engine.Pass, o *engine.Object) {
		for _, v := range verdicts {
			if v.ID == idOf(o.Given(), r.Namespace) && o.Root().Get("metadata", "annotations", engine.HelmHookAnnotation) == nil {
				v.edit(o.Root())
				p.Report(v.outcome, o, nil, v.message)
			}
		}
	}}
	result, err := engine.Engine{Rules: []engine.Rule{edits}, Target: r.Target, Limits: r.Options.Limits}.
		Repair(engine.Policy{}, engine.File{Name: exec.StreamName, Text: stream})
	if err != nil {
		return nil, err
	}
	return result.Stream, nil
}
