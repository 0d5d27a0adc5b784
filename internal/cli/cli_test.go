package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chartshim/chartshim/internal/rules"
)

const (
	oldCronJob = `# Source: app/templates/cron.yaml
apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 3 * * *"
`
	soundAccount = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n"
	oldPolicy    = "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata:\n  name: strict\nspec: {}\n"
	goneForGood  = "apiVersion: settings.k8s.io/v1alpha1\nkind: PodPreset\nmetadata:\n  name: preset\n"
	configHeader = "apiVersion: chartshim/v1\nkind: Config\n"
)

var newCronJob = strings.Replace(oldCronJob, "v1beta1", "v1", 1)

// call is a command line with its surroundings. args and env are split at blanks.
type call struct {
	args, env, stdin string
	stdout           io.Writer
}

// ending is what a call left.
type ending struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (c call) run(t *testing.T) ending {
	t.Helper()
	var stdout, stderr bytes.Buffer
	p := &process{environ: strings.Fields(c.env), stdin: strings.NewReader(c.stdin), stdout: cmp.Or[io.Writer](c.stdout, &stdout), stderr: &stderr}
	code := p.run(t.Context(), strings.Fields(c.args))
	return ending{t, code, stdout.String(), stderr.String()}
}

// exits demands an exit code, and texts on stderr.
func (e ending) exits(code int, onStderr ...string) ending {
	e.t.Helper()
	if e.code != code {
		e.t.Fatalf("exit %d, want %d\n%s%s", e.code, code, e.stdout, e.stderr)
	}
	wantIn(e.t, e.stderr, onStderr...)
	return e
}

func (e ending) prints(stdout string) {
	e.t.Helper()
	if e.stdout != stdout {
		e.t.Errorf("stdout:\n%s\nwant:\n%s", e.stdout, stdout)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// inFolder makes a new folder with these files the working one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFilterRepairsAndTells(t *testing.T) {
	call{args: "--kube-version 1.34", stdin: oldCronJob}.run(t).
		exits(0, "app/templates/cron.yaml: CronJob/nightly: api-version: fixed: converted ").prints(newCronJob)
}

func TestFailOn(t *testing.T) {
	streams := []string{soundAccount, oldCronJob, soundAccount + "---\n" + oldPolicy, goneForGood}
	for threshold, firstToFail := range map[string]int{"fixed": 1, "lossy": 2, "unfixed": 3, "never": 4} {
		for i, stream := range streams {
			got := call{args: "--kube-version 1.34 --fail-on " + threshold, stdin: stream}.run(t)
			if i >= firstToFail {
				got.exits(1, "--fail-on "+threshold).prints("")
			} else if got.exits(0).stdout == "" {
				t.Errorf("%s: stream %d became empty", threshold, i)
			}
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	inFolder(t, map[string]string{"in.yaml": soundAccount})
	const target = "--kube-version 1.34 "
	for want, c := range map[string]call{
		"--kube-version 1.34, --capabilities FILE or --from-cluster": {},

		`did you mean "check"?`:                               {args: "chekc"},
		`did you mean "--kube-version"?`:                      {args: "--kubeversion 1.34"},
		`did you mean "--fail-on"?`:                           {args: "-fail-on lossy"},
		`did you mean "--diff"?`:                              {args: "check --dif"},
		`did you mean "scan"?`:                                {args: "help scna"},
		`did you mean "--report"?`:                            {args: "--reprot=r.json check"},
		"it goes after `chartshim plan` or `chartshim check`": {args: "--diff check"},
		"must not follow --":                                  {args: "-- check"},
		`did you mean "api-version"?`:                         {args: target + "--disable api-versions"},
		`did you mean "duplicate-key"?`:                       {args: "rules duplicate-keys"},
		`did you mean "kube-scheduler"?`:                      {args: target + "--component kube-sheduler=1.27"},
		`CHARTSHIM_FAIL_ON: "losy"`:                           {args: target, env: "CHARTSHIM_FAIL_ON=losy"},
		"neither true nor false":                              {env: "CHARTSHIM_FROM_CLUSTER=maybe"},
		"is not NAME=VERSION":                                 {args: target + "--component kube-scheduler"},
		"is not a size":                                       {args: target + "--max-stream-size 5parsecs"},
		"is not group/version":                                {args: target + "--api-versions monitoring.coreos.com"},
		"each give a target":                                  {args: "--from-cluster --capabilities prod.yaml"},
		"capabilities file prod.yaml: ":                       {args: "--capabilities prod.yaml"},
		"config file absent.yaml: ":                           {args: target + "--config absent.yaml"},
		"the filter reads stdin":                              {args: target + "in.yaml"},
		"takes no arguments":                                  {args: "capabilities 1.34"},
		"stdin:7: not valid YAML":                             {args: target, stdin: soundAccount + "---\nkind: Pod\n\tname: x\n"},
		"cannot write the report absent/r":                    {args: target + "--report absent/r.json"},
		"stdin:1: not valid YAML: a Markdown fence":           {args: target, stdin: "```yaml\n" + soundAccount + "```\n"},
		"stdin:2: not valid YAML: a no-break space":           {args: target, stdin: strings.Replace(soundAccount, "kind: ", "kind:\u00a0", 1)},
		"stdin:1: not valid YAML: a // comment":               {args: target, stdin: "// saved today\n{\n\"kind\": \"Pod\"\n}\n"},
		"to stdout":                                           {args: target + "--report -"},
	} {
		t.Run(want, func(t *testing.T) {
			c.stdin = cmp.Or(c.stdin, oldCronJob)
			c.run(t).exits(2, want).prints("")
		})
	}
}

func TestEachLimitNamesTheFlagThatRaisesIt(t *testing.T) {
	stream := soundAccount + "a: &a [1, 2, 3]\nb: {c: {d: *a}}\n"
	for flag, enough := range map[string]string{"max-stream-size": "1KiB", "max-document-size": "1MB", "max-depth": "9", "max-alias-nodes": "9"} {
		tight := variableOf(flag) + "=2"
		call{args: "--kube-version 1.34", env: tight, stdin: stream}.run(t).exits(2, "--"+flag+" raises it").prints("")
		call{args: "--kube-version 1.34 --" + flag + " " + enough, env: tight, stdin: stream}.run(t).exits(0).prints(stream)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAFailure(t *testing.T) {
	inFolder(t, map[string]string{"in.yaml": oldCronJob})
	for _, args := range []string{"", "capabilities", "rules", "version", "--help", "completion zsh", "check", "check --diff", "check -o sarif"} {
		call{args: args, env: "CHARTSHIM_KUBE_VERSION=1.34", stdin: oldCronJob, stdout: fullDisk{}}.run(t).exits(2, "cannot write the output")
	}
}

func TestReportIsWrittenHoweverTheRunEnds(t *testing.T) {
	type counts struct{ code, findings, warnings, errors int }
	for name, test := range map[string]struct {
		call
		want counts
	}{
		"done":         {call{args: "--kube-version 1.34", stdin: oldCronJob}, counts{0, 1, 0, 0}},
		"warned":       {call{args: "--kube-version 1.99", stdin: soundAccount}, counts{0, 0, 1, 0}},
		"stopped":      {call{args: "--kube-version 1.34 --fail-on fixed", stdin: oldCronJob}, counts{1, 1, 0, 0}},
		"early flag":   {call{args: "--fail-on=losy check"}, counts{2, 0, 0, 1}},
		"late flag":    {call{args: "check --nonsense"}, counts{2, 0, 0, 1}},
		"no target":    {call{stdin: oldCronJob}, counts{2, 0, 0, 1}},
		"unknown flag": {call{args: "--nonsense"}, counts{2, 0, 0, 1}},
		"bad stream":   {call{args: "--kube-version 1.34", stdin: "a: ["}, counts{2, 0, 0, 1}},
		"lost output":  {call{args: "--kube-version 1.34", stdin: oldCronJob, stdout: fullDisk{}}, counts{2, 1, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"r.json": "the report of an earlier run"})
			test.env = "CHARTSHIM_REPORT=r.json"
			code := test.run(t).code
			var stored struct{ Findings, Warnings, Errors []json.RawMessage }
			if err := json.Unmarshal([]byte(textOf(t, "r.json")), &stored); err != nil {
				t.Fatal(err)
			}
			if got := (counts{code, len(stored.Findings), len(stored.Warnings), len(stored.Errors)}); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestEveryRuleIsExplained(t *testing.T) {
	list := call{args: "rules"}.run(t).exits(0).stdout
	for _, rule := range rules.All() {
		wantIn(t, list, rule.Name)
		explained := call{args: "rules " + rule.Name}.run(t).exits(0).stdout
		if wantIn(t, explained, rules.PlainDoc(rule), "https://"); !rule.Needs.Cluster && !rule.Needs.Chart {
			wantIn(t, explained, "Before:", "After, for Kubernetes 1.", ": "+rule.Name+": ")
		}
	}
}

func TestVersion(t *testing.T) {
	wantIn(t, call{args: "version"}.run(t).exits(0).stdout, "chartshim v")
	version = "v1.2.3"
	t.Cleanup(func() { version = "" })
	for _, args := range []string{"version", "--version", "--version check"} {
		call{args: args}.run(t).exits(0).prints("chartshim v1.2.3\n")
	}
}
