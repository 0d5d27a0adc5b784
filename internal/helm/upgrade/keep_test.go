package upgrade

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
)

func selecting(selector, pod string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {%s}}, "+
		"template: {metadata: {labels: {%s}}, spec: {containers: [{name: web}]}}}}\n", selector, pod)
}

// planWithFixedSelectors answers as a server that refuses each patch of a selector.
func planWithFixedSelectors(stored, next string) *Plan {
	c, snapshot := planCase{live: []string{stored}}, NewSnapshot()
	step := upgradeOf(stored, next)
	step.Target, step.Namespace, step.Release = must(capabilities.ForVersion("1.34")), "prod", "app"
	for {
		plan, open, err := step.planner(snapshot).round()
		if len(open) == 0 {
			return must(plan, err)
		}
		for _, q := range open {
			snapshot.answers[q] = c.answer(q)
			if q.Verb == put || q.Verb == strategicPatch && strings.Contains(q.Body, `"selector"`) {
				snapshot.answers[q] = Answer{Refusal: &metav1.Status{
					Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
					Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: "spec.selector", Message: "field is immutable"}}},
				}}
			}
		}
	}
}

func TestWhenASelectorIsKept(t *testing.T) {
	const both, one = "app: web, role: admin", "app: web"
	beside := func(apiVersion, kind, spec string) string {
		return selecting(one, one) + "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: other}, spec: {" + spec + "}}\n"
	}
	for _, c := range []struct {
		name, next string
		outcome    engine.Outcome
		text       string
	}{
		{"the pods have its labels", selecting(one, both), engine.Fixed, "selects the new pods too"},
		{"the pods can carry them", selecting(one, one), engine.Fixed, "keep its labels role"},
		{"the pods would lose a value", selecting(one, "app: web, role: user"), engine.Lossy, "other values"},
		{"the selector changes a value", selecting("app: web, role: user", "app: web, role: user"), engine.Unfixed, "the label role"},
		{"a Service selects either way", beside("v1", "Service", "selector: {app: web}"), engine.Fixed, "kept"},
		{"a Service would gain them", beside("v1", "Service", "selector: {role: admin}"), engine.Unfixed, "Service/other"},
		{
			"a budget would lose them", beside("policy/v1", "PodDisruptionBudget", "selector: {matchExpressions: [{key: role, operator: DoesNotExist}]}"),
			engine.Unfixed, "PodDisruptionBudget/other",
		},
		{
			"a policy would let them in", beside("networking.k8s.io/v1", "NetworkPolicy", "podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {role: admin}}}]}]"),
			engine.Unfixed, "NetworkPolicy/other",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := planWithFixedSelectors(selecting(both, both), c.next)
			if (plan.Refused > 0) != (c.outcome == engine.Unfixed) || !slices.ContainsFunc(plan.Live.Findings, func(f engine.Finding) bool {
				return f.Outcome == c.outcome && strings.Contains(f.Message, c.text)
			}) {
				t.Errorf("%d refused, with %+v\nwant %s, with %q", plan.Refused, plan.Live.Findings, c.outcome, c.text)
			}
		})
	}
}
