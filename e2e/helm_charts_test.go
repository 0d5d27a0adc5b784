package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/e2e/harness"
)

// The charts and checks that the tests of Helm share.

// appChart writes a chart named app, with these files besides its Chart.yaml.
func appChart(t *testing.T, files map[string]string) string {
	t.Helper()
	all := map[string]string{"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n"}
	maps.Copy(all, files)
	return harness.Files(t, all)
}

// envChart is a chart of one Deployment, web, whose env is a YAML list.
func envChart(t *testing.T, env string) string {
	t.Helper()
	return appChart(t, map[string]string{"values.yaml": "level: debug\n", "templates/web.yaml": webDeployment(env)})
}

const (
	levelTwice = `[{name: LEVEL, value: info}, {name: OTHER, value: x}, {name: LEVEL, value: "{{ .Values.level }}"}]`
	levelOnce  = `[{name: OTHER, value: x}, {name: LEVEL, value: "{{ .Values.level }}"}]`
)

func webDeployment(env string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:1.0
          env: ` + env + "\n"
}

const oldCronJob = `apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: tidy
spec:
  schedule: "0 3 * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: tidy, image: example.com/tidy:1.0}]}}}}
`

// oldRoleHook is a hook in an API that went in 1.22. Unlike a Job, it needs no controller to end.
func oldRoleHook(name, events string) string {
	return `apiVersion: rbac.authorization.k8s.io/v1beta1
kind: Role
metadata:
  name: ` + name + `
  annotations: {helm.sh/hook: "` + events + `"}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
`
}

const levelPath = `{.spec.template.spec.containers[0].env[?(@.name=="LEVEL")].value}`

// wantField checks a JSONPath of a live object.
func wantField(t *testing.T, helm *harness.Helm, object, path, want string) {
	t.Helper()
	if got := helm.Kubectl("get", object, "-o=jsonpath="+path).OK(); got != want {
		t.Fatalf("%s has %s = %q, want %q", object, path, got, want)
	}
}

// wantLevels checks the values of web's LEVEL entries, in order.
func wantLevels(t *testing.T, helm *harness.Helm, want string) {
	t.Helper()
	wantField(t, helm, "deployment/web", levelPath, want)
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Fatalf("no %q in:\n%s", want, got)
		}
	}
}

// objectVersions lists the namespace's objects with their resourceVersions, which any write changes.
func objectVersions(helm *harness.Helm) string {
	return helm.Kubectl("get", "secrets,configmaps,deployments,roles", "-o=jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}").OK()
}

// reportedRules returns the rules of a report's findings, each once, in order.
func reportedRules(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	harness.Check(t, err)
	var report struct{ Findings []struct{ Rule string } }
	harness.Check(t, json.Unmarshal(text, &report))
	rules := map[string]bool{}
	for _, finding := range report.Findings {
		rules[finding.Rule] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(rules)), " ")
}

// executable writes a shell script.
func executable(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script")
	harness.Check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	return path
}

// helmDoing is a HELM_BIN that runs a shell command before a Helm call whose arguments match a pattern.
func helmDoing(t *testing.T, helm *harness.Helm, cases string) string {
	t.Helper()
	return "HELM_BIN=" + executable(t, "case \"$*\" in\n"+cases+"\nesac\nexec "+helm.Binary+" \"$@\"\n")
}
