package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// A CRD that came from crds/ outlives its release. Once it is adopted, only the first of
// these keeps a rollback from deleting it with all its objects. The second keeps the first in later upgrades.
const (
	resourcePolicyAnnotation = "helm.sh/resource-policy"
	adoptedAnnotation        = "chartshim/adopted"
)

func markKept(root *tree.Node) {
	root.Ensure("metadata", "annotations").Put(tree.F(resourcePolicyAnnotation, tree.String("keep")), tree.F(adoptedAnnotation, tree.String("true")))
}

// CRDWrite is the write that creates, updates or adopts a CRD, by a server-side apply as Helm.
type CRDWrite struct {
	chartCRD
	verb, past string
	// release and namespace are set for an adoption.
	release, namespace string
}

func (c *CRDWrite) String() string { return c.verb + " " + c.object.String() }

func (c *CRDWrite) question(verb Verb) Question {
	goal := c.whole().Clone()
	goal.Delete("status")
	goal.Get("metadata").Delete("creationTimestamp")
	// Whoever injects the certificate would have to do so again.
	if clientConfig := []string{"spec", "conversion", "webhook", "clientConfig"}; c.now != nil && c.now.root.Get(clientConfig...).Get("caBundle") != nil {
		goal.Get(clientConfig...).Delete("caBundle")
	}
	if c.release != "" {
		markKept(goal)
		markAsOf(goal, c.release, c.namespace)
	} else if c.now != nil && c.now.annotation(adoptedAnnotation) != "" { // an apply would prune its marks
		markKept(goal)
		name, namespace := c.now.release()
		markAsOf(goal, name, namespace)
	}
	return c.dryRun(verb, goal.JSON())
}

func markAsOf(root *tree.Node, release, namespace string) {
	root.Ensure("metadata", "labels").Set(managedByLabel, tree.String(managedByHelm))
	root.Ensure("metadata", "annotations").Put(tree.F(releaseNameAnnotation, tree.String(release)), tree.F(releaseNamespaceAnnotation, tree.String(namespace)))
}

func (c *CRDWrite) write(ctx context.Context, w *Writer) (string, error) {
	if _, err := w.send(ctx, c.object, c.question(forcedApply).request); err != nil {
		return "", fmt.Errorf("cannot %s: %w", c, err)
	}
	if w.trial {
		return "", nil
	}
	return c.past + " " + c.object.String(), w.await(ctx, "the cluster to serve "+c.Name, func(ctx context.Context) (bool, error) {
		for _, version := range c.definition.Served() {
			if serves, err := w.Client.Discovers(ctx, c.definition.Group+"/"+version, c.definition.Kind); !serves {
				return false, err
			}
		}
		return true, nil
	})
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
			markAsOf(now.root, p.Release, p.Namespace)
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

// WithoutCRDs returns a file of crds/ less the CRDs of some names.
func (r Repairer) WithoutCRDs(name string, text []byte, names []string) ([]byte, error) {
	return r.without(name, text, func(o *engine.Object) bool { return o.Kind == kindCRD && slices.Contains(names, o.Name) })
}

// CRDHooks returns the CRDs of a stream that are Helm 2's crd-install hooks, as crds/ would hold them.
// event is what stands for crd-install in there.
func (r Repairer) CRDHooks(stream []byte, event string) ([]byte, error) {
	return r.without("the chart's crd-install hooks", stream, func(o *engine.Object) bool {
		if o.Kind != kindCRD || !strings.Contains(o.Hook, event) {
			return true
		}
		o.Root().Get("metadata", "annotations").DeleteFields(func(key string, _ *tree.Node) bool {
			return strings.HasPrefix(key, engine.HelmHookAnnotation) || key == engine.Helm4SourceAnnotation
		})
		return false
	})
}

// without drops the objects that unwanted picks, and keeps its edits of the others.
func (r Repairer) without(name string, text []byte, unwanted func(*engine.Object) bool) ([]byte, error) {
	rule := engine.Rule{Each: func(p *engine.Pass, o *engine.Object) {
		if unwanted(o) {
			p.Drop(engine.Fixed, o, nil, "", "")
		} else {
			p.Fixed(o, nil, "")
		}
	}}
	result, err := engine.Engine{Rules: []engine.Rule{rule}, Target: r.Target, Limits: r.Options.Limits}.Repair(engine.Policy{MayEmpty: true}, engine.File{Name: name, Text: text})
	if err != nil {
		return nil, err
	}
	return result.Stream, nil
}
