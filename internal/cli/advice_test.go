package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

const advisable = `apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {enabled: true}
  containers: [{name: web, image: "k8s.gcr.io/pause:3.2"}]
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: web}
`

func TestAdviceChangesNothing(t *testing.T) {
	inFolder(t, nil)
	const flags = "--kube-version 1.24 "
	call{args: flags + "--fail-on fixed --report r.json", stdin: advisable}.run(t).
		exits(0, "stdin:8: PodDisruptionBudget/web: deprecated-api: advice:\n    policy/v1beta1 is removed in 1.25", "newPrefix: registry.k8s.io", "undeclared-field: advice").prints(advisable)
	var stored struct{ Findings, Advice []map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(textOf(t, "r.json")), &stored); err != nil || len(stored.Findings) > 0 || len(stored.Advice) != 3 || stored.Advice[0]["outcome"] != nil {
		t.Errorf("the report is %s", textOf(t, "r.json"))
	}
	call{args: flags + "--fail-on advice", stdin: advisable}.run(t).exits(1).prints("")
	call{args: flags + "--fail-on advice --disable deprecated-api,undeclared-field --accept frozen-registry", stdin: advisable}.run(t).exits(0, "advice (accepted)")
}

func TestCheckGivesAdviceInEveryFormat(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": advisable})
	for format, want := range map[string]string{
		"text":   "a.yaml:8: PodDisruptionBudget/web: deprecated-api: advice: policy/v1beta1 is removed in 1.25",
		"github": "::notice file=a.yaml,line=8,title=chartshim deprecated-api::",
		"sarif":  `"ruleId": "deprecated-api", "level": "note"`,
		"json":   `"advice": [ { "rule": "undeclared-field", "message"`,
	} {
		wantIn(t, strings.Join(strings.Fields(call{args: "check --kube-version 1.24 --output " + format}.run(t).exits(0).stdout), " "), want)
	}
	wantIn(t, call{args: "check --kube-version 1.24 --fail-on advice"}.run(t).exits(1).stdout, "no findings, 3 pieces of advice.")
}

func TestAnAcceptedFindingIsRepairedAndShown(t *testing.T) {
	stream := oldPolicy + "---\n" + soundAccount
	inFolder(t, map[string]string{"a.yaml": stream})
	call{args: "--fail-on lossy", env: for134, stdin: stream}.run(t).exits(1)
	call{args: "--fail-on lossy --accept api-version", env: for134, stdin: stream}.run(t).exits(1)
	call{args: "--accept removed-knd", env: for134}.run(t).exits(2, `did you mean "removed-kind"`)
	got := call{args: "--fail-on lossy --accept removed-kind --report /dev/stderr", env: for134, stdin: stream}.run(t).exits(0, "removed-kind: lossy (accepted)", `"accepted": true`)
	if strings.Contains(got.stdout, "PodSecurityPolicy") {
		t.Errorf("the repair was not made:\n%s", got.stdout)
	}
	wantIn(t, call{args: "check -o sarif", env: for134 + " CHARTSHIM_ACCEPT=removed-kind"}.run(t).exits(0).stdout, `"suppressions"`)

	for entry, code := range map[string]int{"kind: PodSecurityPolicy, name: str*": 0, "kind: Pod": 1, "name: other": 1} {
		inFolder(t, map[string]string{".chartshim.yaml": configHeader + "failOn: lossy\naccept: [{rule: removed-kind, " + entry + "}]\n"})
		call{env: for134, stdin: stream}.run(t).exits(code)
	}
}

func TestAcceptNamesOneObject(t *testing.T) {
	for object, code := range map[string]int{
		"PodSecurityPolicy/strict": 0, "podsecuritypolicy/strict": 0, "PodSecurityPolicy/str*": 0,
		"PodSecurityPolicy/Strict": 1, "PodSecurityPolicy/system:strict": 1, "Pod/strict": 1,
	} {
		call{args: "--fail-on lossy --accept api-version,removed-kind:" + object, env: for134, stdin: oldPolicy}.run(t).exits(code)
		call{args: "--fail-on lossy", env: for134 + " CHARTSHIM_ACCEPT=removed-kind:" + object, stdin: oldPolicy}.run(t).exits(code)
	}
	for entry, want := range map[string]string{
		"removed-kind:":             "is not RULE or RULE:KIND/NAME",
		"removed-kind:Pod":          "is not RULE or RULE:KIND/NAME",
		"removed-kind:Pod/":         "is not RULE or RULE:KIND/NAME",
		"removed-kind:/web":         "is not RULE or RULE:KIND/NAME",
		"removed-kind:Pod/prod/web": "is not RULE or RULE:KIND/NAME",
		"removed-kind:Job.batch/a":  "is not RULE or RULE:KIND/NAME",
		":Pod/web":                  "is not RULE or RULE:KIND/NAME",
		"Pod/web":                   "is not RULE or RULE:KIND/NAME",
		"removed-kind:Pod/[":        "is not a name",
		"removed-knd:Pod/web":       `did you mean "removed-kind"`,
	} {
		call{args: "--accept " + entry, env: for134}.run(t).exits(2, "--accept: ", want)
	}
}
