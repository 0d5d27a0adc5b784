package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules/duplicates"
)

func podWith(container string) []byte {
	return []byte("apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, " + container + "}]}\n")
}

func rootOf(t *testing.T, text []byte) *tree.Node {
	t.Helper()
	draft, err := manifest.Open("pod", text)
	if err != nil {
		t.Fatal(err)
	}
	return draft.Root
}

// An upgrade dedupes the stored manifest and the live object apart, and then
// patches one by the other.
func TestLiveObjectKeepsTheSameEntries(t *testing.T) {
	const filled = `, apiVersion: v1`
	for _, c := range []struct{ written, live string }{
		{
			`env: [{name: A, valueFrom: {fieldRef: {fieldPath: x}}}, {name: B, value: -$(A)}, {name: A, valueFrom: {fieldRef: {fieldPath: x` + filled + `}}}]`,
			`env: [{name: A, valueFrom: {fieldRef: {fieldPath: x` + filled + `}}}, {name: B, value: -$(A)}, {name: A, valueFrom: {fieldRef: {fieldPath: x` + filled + `}}}]`,
		},
		{
			`env: [{name: A, valueFrom: {resourceFieldRef: {resource: x}}}, {name: B, value: -$(A)}, {name: A, valueFrom: {resourceFieldRef: {resource: x, divisor: 1}}}]`,
			`env: [{name: A, valueFrom: {resourceFieldRef: {resource: x, divisor: "0"}}}, {name: B, value: -$(A)}, {name: A, valueFrom: {resourceFieldRef: {resource: x, divisor: "1"}}}]`,
		},
		{
			`env: [{name: A, value: ""}, {name: B, value: -$(A)}, {name: A, value: null, valueFrom: null}]`,
			`env: [{name: A}, {name: B, value: -$(A)}, {name: A}]`,
		},
		{
			`ports: [{containerPort: 80}, {name: b, containerPort: 81}, {name: a, containerPort: 80, hostPort: 0}]`,
			`ports: [{containerPort: 80, hostPort: 80, protocol: TCP}, {name: b, containerPort: 81, protocol: TCP}, {name: a, containerPort: 80, hostPort: 80, protocol: TCP}]`,
		},
	} {
		survivors := func(container string) (names []string) {
			result := mustApply(t, podWith(container), targetFor(t, "1.34"), Options{})
			for _, item := range rootOf(t, result.Stream).All("spec.containers[].*[]") {
				names = append(names, item.Get("name").Text()+"="+item.Get("value").Text())
			}
			return names
		}
		written, live := survivors(c.written), survivors(c.live)
		if len(written) != 2 || fmt.Sprint(written) != fmt.Sprint(live) {
			t.Errorf("%s\nkeeps %v, and its live object %v", c.written, written, live)
		}
	}
}

func TestEnvFindingsHoldNoValue(t *testing.T) {
	for _, container := range []string{
		`env: [{name: A, value: hush1}, {name: B, value: hush$(A)$(hush)}, {name: A, value: hush2}]`,
		`env: [{name: A, value: hush}, {name: A, valueFrom: {secretKeyRef: {name: hush, key: hush, optional: true}}}]`,
		`env: [{name: A, value: $(hush)}, {name: A, valueFrom: {secretKeyRef: {name: hush, key: hush}}}, {name: A, value: hush$(A)}]`,
		`env: [{name: A, value: [hush]}, {name: A, value: hush}]`,
		`env: [{name: A, value: hush}, {name: A, value: hush$(A)}], livenessProbe: {exec: {command: [hush, $(A)]}}`,
		`env: [{name: A, value: hush}` + strings.Repeat(`, {name: A, value: $(A)$(A)}`, 100) + `]`,
	} {
		findings := describe(mustApply(t, podWith(container), targetFor(t, "1.34"), Options{}))
		if len(findings) == 0 || strings.Contains(string(findings), "hush") {
			t.Errorf("%.80s\nis reported as %q", container, findings)
		}
	}
}

func TestSoundWorkloadCostsFewAllocations(t *testing.T) {
	var env []string
	for i := range 40 {
		env = append(env, fmt.Sprintf("{name: V%d, value: $(V0)}", i))
	}
	pod := podWith("env: [" + strings.Join(env, ",") + "], " +
		"ports: [{name: a, containerPort: 8080}, {name: b, containerPort: 8081}], volumeMounts: [{mountPath: /a}, {mountPath: /b}]")
	e := Options{}.Only(duplicates.ListRules()...).Engine(targetFor(t, "1.34"))
	count, measured := -1.0, e.Rules
	e.Rules = []engine.Rule{{Each: func(p *engine.Pass, o *engine.Object) {
		count = testing.AllocsPerRun(10, func() {
			for _, rule := range measured {
				rule.Each(p, o)
			}
		})
	}}}
	if _, err := e.Repair(engine.Policy{}, engine.File{Text: pod}); err != nil || count < 0 || count > 3 {
		t.Errorf("%v allocations, want one for each look at the pod spec; %v", count, err)
	}
}

func TestLongEnvList(t *testing.T) {
	var list strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&list, "{name: HOST, value: h%d}, {name: URL%[1]d, value: $(HOST)},\n  ", i)
	}
	result := mustApply(t, podWith("env: ["+list.String()+"]"), targetFor(t, "1.34"), Options{})
	values := rootOf(t, result.Stream).All("spec.containers[].env[].value")
	if len(values) != 5001 || values[4998].Text() != "h4998" || values[5000].Text() != "$(HOST)" {
		t.Errorf("got %d entries, ending in\n%s", len(values), result.Stream[len(result.Stream)-200:])
	}
}
