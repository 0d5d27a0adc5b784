package upgrade

import (
	"slices"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// A CRD that came from crds/ outlives its release. Once it is adopted, only the first of
// these keeps a rollback from deleting it with all its objects. The second keeps the first in later upgrades.
const (
	resourcePolicyAnnotation = "helm.sh/resource-policy"
	adoptedAnnotation        = "chartshim/adopted.v1"
)

func markKept(root *tree.Node) {
	root.Ensure("metadata", "annotations").Put(tree.F(resourcePolicyAnnotation, tree.String("keep")), tree.F(adoptedAnnotation, tree.String("true")))
}

// adoptCRDs has the plan see a CRD as its adoption will leave it, and keeps that and
// each one adopted earlier from being deleted with the release.
func (p *planner) adoptCRDs() (verdicts []verdict) {
	for _, o := range p.after.inOrder {
		now := p.lives[o.ID]
		adopts := slices.Contains(p.CRDs.Adopted, o.Name)
		if !o.is(kindCRD) || now == nil || !adopts && now.annotation(adoptedAnnotation) == "" {
			continue
		}
		message := "kept " + resourcePolicyAnnotation + ": keep on it, as it came from crds/, so that no rollback or uninstall deletes it with all its objects"
		if adopts {
			p.lives[o.ID] = &live{text: now.text, root: now.root.Clone()} // the snapshot's stays as it was read
			markAsOf(p.lives[o.ID].root, p.Release, p.Namespace)
			message = "adopted it, since it has moved from this release's crds/ into its templates; it has " + resourcePolicyAnnotation +
				": keep, so that no rollback or uninstall deletes it with all its objects"
		}
		if adopts || o.root.Get("metadata", "annotations", adoptedAnnotation) == nil {
			markKept(o.whole())
			verdicts = append(verdicts, verdict{object: o, rule: liverules.OwnershipName, outcome: engine.Fixed, message: message, edit: markKept})
		}
	}
	return verdicts
}

// keepLeavingCRDs marks each CRD that goes from the templates into crds/, as in a rollback past its adoption.
// Helm would delete it, and goes by the live object's resource policy.
func (p *planner) keepLeavingCRDs(plan *Plan) (writes []Write, err error) {
	for _, o := range p.before.inOrder {
		if !o.is(kindCRD) || p.after.byID[o.ID] != nil || !p.Options.Runs(liverules.ChartCRDsName) ||
			p.answers[o.question()].Refusal != nil || !p.holdCRD(p.NextCRDs, o.Name) {
			continue
		}
		now, err := p.live(o)
		if err != nil {
			return nil, err
		}
		if now == nil || now.annotation(resourcePolicyAnnotation) == "keep" {
			continue
		}
		plan.verdicts = append(plan.verdicts, verdict{object: o, rule: liverules.ChartCRDsName, outcome: engine.Fixed,
			message: "gave it " + resourcePolicyAnnotation + ": keep, since it moves from the templates into crds/, and Helm would delete it with all its objects"})
		writes = append(writes, &Edit{object: o, verb: "mark", past: "marked", what: o.String() + " to be kept", patch: func(*live) ([]byte, error) {
			marks := tree.Map()
			markKept(marks)
			return marks.JSON(), nil
		}})
	}
	return writes, nil
}
