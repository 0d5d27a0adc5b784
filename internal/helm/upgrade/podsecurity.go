package upgrade

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/pods"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	liverules "github.com/chartshim/chartshim/internal/rules/live"
)

// checkPodSecurity runs that rule by the labels of the cluster's namespaces. The
// rule has judged already where the stream or a flag gives the level.
func (p *planner) checkPodSecurity(plan *Plan) error {
	admission := p.Options.Admission
	if admission.Violations == nil || !p.Options.Runs(liverules.PodSecurityName) {
		return nil
	}
	for _, o := range slices.Concat(p.after.inOrder, p.hooks) {
		if !pods.IsWorkload(o.groupKind()) || o.is("PodTemplate") || o.Namespace == "" || !p.runs(liverules.PodSecurityName, o) ||
			liverules.SetsLevel(p.after.rootOf(ID{Kind: "Namespace", Namespace: p.Namespace, Name: o.Namespace})) || slices.ContainsFunc(p.next.Findings, func(f engine.Finding) bool {
			return f.Rule == liverules.PodSecurityName && idOf(f.Ref, p.Namespace) == o.ID
		}) {
			continue
		}
		if message, err := p.refusedPods(o); err == nil && message != "" {
			plan.verdicts = append(plan.verdicts, verdict{object: o, rule: liverules.PodSecurityName, outcome: engine.Unfixed, message: message})
		}
	}
	if len(p.open) > 0 {
		return errUnanswered
	}
	return nil
}

// refusedPods says why a workload's pods will be refused, or is empty.
func (p *planner) refusedPods(o *object) (string, error) {
	template := pods.Template(o.groupKind(), o.root)
	answer, err := p.ask(Question{APIVersion: "v1", Kind: "Namespace", Name: o.Namespace})
	if err != nil {
		return "", err
	}
	if answer.Refusal == nil {
		namespace, err := parseLive(ID{Kind: "Namespace", Name: o.Namespace}, answer.Body)
		if err != nil {
			return "", err
		}
		return p.Options.Admission.Refusal(namespace.root, template, p.Target.Minor()), nil
	}
	// A user who may not read the namespace can still have the server try a pod.
	pod := &object{ID: ID{Kind: "Pod", Namespace: o.Namespace}, apiVersion: "v1"}
	metadata := tree.Map(tree.F("generateName", tree.String("chartshim-")), tree.F("annotations", template.Get("metadata", "annotations")))
	refusal, err := p.refusalOf(pod.dryRun(create, tree.Map(
		tree.F("apiVersion", tree.String("v1")), tree.F("kind", tree.String("Pod")), tree.F("metadata", metadata), tree.F("spec", template.Get("spec"))).JSON()))
	if err != nil || refusal == nil {
		return "", err
	}
	_, rest, violates := strings.Cut(refusal.Message, `violates PodSecurity "`)
	if !violates {
		return "", nil
	}
	level, violations, _ := strings.Cut(rest, `": `)
	return liverules.RefusedPods(level, violations), nil
}
