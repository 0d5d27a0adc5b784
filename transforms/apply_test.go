package transforms

import (
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
)

const oldRole = "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata:\n  name: web\n"

func TestApplyRefuses(t *testing.T) {
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		stream  string
		options Options
		want    string
	}{
		{oldRole, Options{Enable: []string{"duplicate-envs"}}, `unknown rule "duplicate-envs"; did you mean "duplicate-env"?`},
		{oldRole, Options{Components: map[string]string{"scheduler": "1.27"}}, `unknown component "scheduler"`},
		{oldRole, Options{Components: map[string]string{"kube-scheduler": "latest"}}, `"latest" is not a version`},
		{oldRole, Options{Renames: []Rename{{Kind: "A", From: "v1", To: "a/v1"}}}, `"v1" is not group/version`},
		{oldRole, Options{Renames: []Rename{{From: "a/v1", To: "a/v2"}}}, "needs a kind"},
		{oldRole, Options{PodSpecs: []PodSpecPath{{Group: "a", Kind: "A", Path: "$.spec"}}}, "is not a path"},
		{oldRole, Options{Limits: Limits{Depth: -1}}, "a limit is negative"},
		{oldRole + "---\napiVersion: v1\n", Options{Name: "a.yaml"}, "a.yaml:6: not a Kubernetes object"},
		{strings.Repeat(oldRole+"---\n", 50) + strings.Repeat("a: b: c\n---\n", 50), Options{}, "input:251: not valid YAML"},
	} {
		if result, err := Apply([]byte(c.stream), target, c.options); result != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestEveryOptionReachesTheRules(t *testing.T) {
	const stream = `apiVersion: example.com/v1beta1
kind: Widget
metadata: {name: web, namespace: shop}
spec: {pod: {containers: [{name: c, env: [{name: A, value: first}, {name: A, value: last}]}]}}
---
apiVersion: kubescheduler.config.k8s.io/v1beta3
kind: KubeSchedulerConfiguration
`
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	result, err := Apply([]byte(stream), target, Options{
		KeepFirstEnv: []string{"A"}, Partial: true,
		Renames:  []Rename{{Kind: "Widget", From: "example.com/v1beta1", To: "example.com/v1"}},
		PodSpecs: []PodSpecPath{{Group: "example.com", Kind: "Widget", Path: "spec.pod"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.NewReplacer("com/v1beta1", "com/v1", ", {name: A, value: last}", "").Replace(stream); string(result.Stream) != want {
		t.Errorf("got\n%s", result.Stream)
	}
	first := Finding{
		Rule: "api-version", Outcome: Fixed, Message: "renamed example.com/v1beta1 to example.com/v1, as configured",
		APIVersion: "example.com/v1beta1", Kind: "Widget", Namespace: "shop", Name: "web", Line: 1,
	}
	if len(result.Findings) != 3 || result.Findings[0] != first || result.Findings[2].Outcome != Unfixed {
		t.Errorf("got %+v", result.Findings)
	}
}
