package gated

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/rules"
)

func target134(t *testing.T) *capabilities.Target {
	t.Helper()
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestGoneAPIs(t *testing.T) {
	for template, want := range map[string]string{
		`{{- if .Capabilities.APIVersions.Has "extensions/v1beta1" }}`:                  "extensions/v1beta1",
		"{{ if has\n `batch/v1beta1/CronJob` $.Capabilities.APIVersions }}":             "batch/v1beta1/CronJob",
		`{{ if or ($all.Has "policy/v1beta1") ($all.Has "policy/v1") }}`:                "policy/v1beta1",
		`{{ include "common.apiVersions.has" (dict "version" "autoscaling/v2beta2") }}`: "autoscaling/v2beta2",
		`{{ if .Capabilities.APIVersions.Has "policy/v1beta1/PodSecurityPolicy" }}`:     "",
		`{{ if .Capabilities.APIVersions.Has "example.com/v1beta1" }}`:                  "",
		`{{ if .Capabilities.APIVersions.Has "apps/v1" }}apiVersion: "apps/v1beta1"`:    "",
		`{{ print "extensions/v1beta1" }}`:                                              "",
	} {
		if got := GoneAPIs(slices.Values([][]byte{[]byte(template)}), target134(t)); strings.Join(got, " ") != want {
			t.Errorf("%s asks for %q, want %q", template, got, want)
		}
	}
}

func document(source, apiVersion, kind, name string) string {
	return fmt.Sprintf("---\n# Source: web/templates/%s\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n", source, apiVersion, kind, name)
}

func TestReveal(t *testing.T) {
	ingress := document("ingress.yaml", "extensions/v1beta1", "Ingress", "web")
	const list = "---\n# Source: web/templates/list.yaml\napiVersion: v1\nkind: List\nitems:\n"
	const shownItem, hiddenItem = "- {apiVersion: v1, kind: Secret, metadata: {name: a}}\n", "- {apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: b}}\n"
	r := Renderings{
		APIs: []string{"extensions/v1beta1", "policy/v1beta1"},
		Stream: []byte(document("budget.yaml", "policy/v1", "PodDisruptionBudget", "web") +
			document("job.yaml", "batch/v1", "Job", "random-1") + list + shownItem),
		Ungated: []byte(document("budget.yaml", "policy/v1beta1", "PodDisruptionBudget", "web") +
			document("job.yaml", "batch/v1", "Job", "random-2") + ingress + list + shownItem + hiddenItem +
			document("policy.yaml", "policy/v1beta1", "PodSecurityPolicy", "web") + document("role.yaml", "rbac.authorization.k8s.io/v1", "Role", "psp")),
	}
	reveal := func(options rules.Options) *Revealed {
		revealed, err := Reveal(r, target134(t), options)
		if err != nil {
			t.Fatal(err)
		}
		return revealed
	}
	if got := reveal(rules.Options{}); len(got.Advice) != 2 || got.Advice[0].Source != "web/templates/ingress.yaml" || len(got.Findings)+len(got.Stream) > 0 {
		t.Errorf("by default: %+v", got)
	}
	if got := reveal(rules.Options{Enable: []string{"gated-object"}}); string(got.Stream) != ingress+list+hiddenItem || len(got.Findings) != 2 || len(got.Advice) > 0 {
		t.Errorf("enabled: %+v\n%s", got.Told(), got.Stream)
	}
	if got := reveal(rules.Options{Disable: []string{"gated-object"}}); len(got.Told()) > 0 {
		t.Errorf("disabled: %+v", got)
	}
	for _, r.Ungated = range [][]byte{[]byte("a: b: c"), nil} {
		if got := reveal(rules.Options{}); len(got.Warnings) != 1 || len(got.Told()) > 0 {
			t.Errorf("with a broken second rendering: %+v", got)
		}
	}
}

func TestAVariantInAnotherTemplateIsNotHidden(t *testing.T) {
	revealed, err := Reveal(Renderings{
		APIs:   []string{"batch/v1beta1"},
		Stream: []byte(document("new.yaml", "batch/v1", "CronJob", "new")), Ungated: []byte(document("old.yaml", "batch/v1beta1", "CronJob", "old")),
	}, target134(t), rules.Options{})
	if err != nil || len(revealed.Advice) > 0 {
		t.Errorf("got %v, %v", revealed, err)
	}
}

func TestReadsCluster(t *testing.T) {
	const helpers = `{{ define "name" }}web{{ end }} {{- define "password" }}{{ include "kept" . }}{{ end }} {{ define "kept" }}{{ lookup "v1" "Secret" "" "" }}{{ end }}`
	for text, want := range map[string]bool{`{{ include "name" . }} # no lookup here`: false, `{{ include "password" . }}`: true, `{{ .Release.Revision }}`: true} {
		root := &chart.Chart{Templates: []*chart.File{{Name: "templates/_helpers.tpl", Data: []byte(helpers)}, {Name: "templates/a.yaml", Data: []byte(text)}}}
		if got := ReadsCluster(root, "web/templates/a.yaml"); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
