package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/patches"
)

// Every value that must not be shown holds these digits, as text or as a number.
const canary = "918273645"

const secretStream = `apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  password: a918273645
  password: b918273645
  pin: 918273645
stringData:
  script: |
    export KEY=918273645
  quoted: "x \t 918273645"
  flow: {a: 918273645}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: c918273645}
---
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "env": [
  {"name": "A", "value": "a918273645"}, {"name": "B", "value": "$(A)918273645"}, {"name": "A", "value": 918273645},
  {"name": "C", "value": "c918273645"}, {"name": "C", "valueFrom": {"secretKeyRef": {"name": "login", "key": "pin", "optional": true}}}
]}]}}
`

// told returns all that the filter and check say of a stream, but for the stream itself.
func told(t *testing.T, flags, stream string) string {
	t.Helper()
	text := call{args: flags + " --report /dev/stderr", stdin: stream}.run(t).stderr
	checked := call{args: flags + " check --output github -", stdin: stream}.run(t)
	text += checked.stdout + checked.stderr
	if at := strings.Index(text, canary); at >= 0 {
		t.Errorf("a secret was shown: %s\nfor:\n%s", text[max(at-200, 0):at+len(canary)], stream)
	}
	return text
}

// withCanaries marks each env and Secret value of a stream. Equal values stay equal.
func withCanaries(stream string) string {
	split, err := manifest.Split("", []byte(stream), manifest.Limits{})
	if err != nil {
		return stream
	}
	mark := func(values []*tree.Node) {
		for _, value := range values {
			if value.IsString() {
				value.SetText(value.Text() + canary)
			} else if _, whole := value.Int(); whole {
				value.Value = canary
			}
		}
	}
	for _, document := range split.Documents {
		if draft, err := document.Parse(); err == nil {
			draft.Root.Walk(func(n *tree.Node) {
				mark(append(n.All("env[].value"), n.All("envVars.*")...))
				if n.Get("kind").Text() == "Secret" {
					mark(append(n.All("data.*"), n.All("stringData.*")...))
				}
			})
			_ = draft.Commit() // a document that cannot be marked is run as it is
		}
	}
	return string(split.Bytes())
}

func TestNoRuleShowsASecret(t *testing.T) {
	everyRule := " --enable " + strings.Join(rules.Names(), ",")
	for _, rule := range rules.All() {
		if rule.Needs.Cluster || rule.Needs.Chart || rule.Name == patches.Name { // these need more than a stream, and have tests of their own
			continue
		}
		stream := withCanaries(rule.Example.Input) + "\n---\n" + secretStream
		wantIn(t, told(t, "--kube-version "+rule.Example.KubeVersion+everyRule, stream), ": "+rule.Name+": ")
	}

	cases, _ := filepath.Glob("../../testdata/rules/*/*.txtar")
	marked := 0
	for _, path := range cases {
		_, stream, _ := strings.Cut(textOf(t, path), "-- in.yaml --\n")
		stream, _, _ = strings.Cut(stream, "\n-- ")
		if stream = withCanaries(stream + "\n"); strings.Contains(stream, canary) {
			marked++
			told(t, "--kube-version 1.34"+everyRule, stream)
		}
	}
	if marked == 0 {
		t.Error("no rule's case has an env or Secret value")
	}
}

func TestNoParseErrorShowsASecret(t *testing.T) {
	var streams []string
	for end := range secretStream {
		streams = append(streams, secretStream[:end])
	}
	// A password that is not quoted can start with, or hold, any of YAML's marks.
	for _, mark := range []string{"*", "&", "!", "!!", "!!int ", "!!binary -", "!!bool ", "@", "`", "%", "|", ">", "[", "{", "{{", "{{ ", "'", `"`, `"\`, `"\u`, "? ", "- ", "a: ", "\t", "\n", "\n---\n", "\x00", "\xff"} {
		for _, form := range []string{mark + canary, mark + "x" + canary + "}}", canary + mark + canary} {
			streams = append(streams,
				"apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: "+form+"\n",
				strings.Replace(secretStream, `"a918273645"`, form, 1))
		}
	}
	refused := 0
	for _, stream := range streams {
		if strings.Contains(told(t, "--kube-version 1.34", stream), "::error file=stdin") {
			refused++
		}
	}
	if refused < len(streams)/3 {
		t.Errorf("only %d of %d streams were refused", refused, len(streams))
	}
}

func TestCheckShowsNoValueOfAChart(t *testing.T) {
	inFolder(t, map[string]string{
		"Chart.yaml":       "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"values.yaml":      "db: {auth: {password: a" + canary + "}}\n",
		"templates/a.yaml": soundAccount,
	})
	got := call{args: "check --set db.auth=b" + canary, env: for134}.run(t).exits(0, "chartshim: warning: ")
	if strings.Contains(got.stdout+got.stderr, canary) {
		t.Errorf("Helm's warning shows a value: %s", got.stderr)
	}
}
