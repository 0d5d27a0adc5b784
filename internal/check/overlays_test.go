package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/report"
)

const (
	baseIngress = "apiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {name: web}\nspec:\n  backend: {serviceName: web, servicePort: 80}\n  tls: [{secretName: a}]\n"
	basePod     = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: web\n" +
		"    env: [{name: FIRST, value: a}, {name: A, value: a}, {name: A, value: b}, {name: LAST, value: a}]\n"

	takesBase = "resources: [../base]\n"
	toIngress = "target: {kind: Ingress, name: web}"
	reroute   = `[{"op": "replace", "path": "/spec/backend/serviceName", "value": "prod"}]`
	rerouting = "patches: [{" + toIngress + ", patch: '" + reroute + "'}]"
	replacing = "{source: {kind: Pod}, targets: [{select: {kind: Ingress}, fieldPaths: [spec.backend.serviceName]}]}"
)

func patching(target, operation string) string {
	return takesBase + "patches: [{target: {" + target + "}, patch: '- {" + operation + "}'}]"
}

func TestABaseStaysWhereItsRepairWouldMisleadAnOverlay(t *testing.T) {
	const ingress, pod, env = "base/ingress.yaml", "base/pod.yaml", "path: /spec/containers/0/env/"
	for name, c := range map[string]struct {
		overlay, held string
		more          files
	}{
		"inline":           {takesBase + rerouting, ingress, nil},
		"by path":          {takesBase + "patches: [{" + toIngress + ", path: p.yaml}]", ingress, files{"prod/p.yaml": reroute}},
		"json6902":         {"bases: [../base]\npatchesJson6902: [{" + toIngress + ", path: p.json}]", ingress, files{"prod/p.json": `[{"op": "remove", "path": "/spec/backend"}]`}},
		"copied from":      {patching("kind: Ing.*", "op: copy, from: /spec/backend/serviceName, path: /metadata/name"), ingress, nil},
		"tested":           {patching("kind: Ingress", "op: test, path: /apiVersion, value: networking.k8s.io/v1beta1"), ingress, nil},
		"old value":        {patching("kind: Ingress", "op: add, path: /spec/rules, value: [{http: {paths: [{backend: {serviceName: a}}]}}]"), ingress, nil},
		"old version":      {patching("kind: Ingress, version: v1beta1", "op: remove, path: /spec/tls"), ingress, nil},
		"merged":           {takesBase + "patches: [{" + toIngress + ", patch: '{kind: Ingress, metadata: {name: x}, spec: {backend: {serviceName: prod}}}'}]", ingress, nil},
		"replacement":      {takesBase + "replacements: [" + replacing + "]", ingress, nil},
		"replacement file": {takesBase + "replacements: [{path: r.yaml}]", ingress, files{"prod/r.yaml": "- " + replacing}},
		"source":           {takesBase + "replacements: [{source: {kind: Pod, fieldPath: 'spec.containers.[name=web].env.[name=A].value'}, targets: [{select: {kind: Ingress}, fieldPaths: [spec.tls.0.secretName]}]}]", pod, nil},
		"variable":         {takesBase + "commonAnnotations: {a: $(V)}\nvars: [{name: V, objref: {apiVersion: v1, kind: Pod, name: web}, fieldref: {fieldpath: 'spec.containers[0].env[3].value'}}]", pod, nil},
		"transformer":      {takesBase + "transformers: [t.yaml]", ingress, files{"prod/t.yaml": "{apiVersion: builtin, kind: PatchJson6902Transformer, metadata: {name: t}, " + toIngress + ", jsonOp: '" + reroute + "'}"}},
		"component":        {takesBase + "components: [part]", ingress, files{"prod/part/kustomization.yaml": "kind: Component\n" + rerouting}},
		"renamed": {
			"resources: [../mid]\n" + strings.Replace(rerouting, "name: web", "name: eu-web", 1), ingress,
			files{"mid/kustomization.yaml": "resources: [../base]\nnamePrefix: eu-"},
		},
		"flux":          {"", ingress, files{"prod/flux.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\nspec: {" + rerouting + "}"}},
		"argo":          {"", ingress, files{"prod/app.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec: {source: {kustomize: {" + rerouting + "}}}"}},
		"index shifts":  {patching("kind: Pod", "op: remove, "+env+"2"), pod, nil},
		"index is gone": {patching("kind: Pod", "op: replace, "+env+"3/value, value: x"), pod, nil},
		"index merges":  {patching("kind: Pod", "op: replace, "+env+"1/value, value: x"), pod, nil},

		"index stays":       {patching("kind: Pod", "op: replace, "+env+"0/value, value: x"), "", nil},
		"appended":          {patching("kind: Pod", "op: add, "+env+"-, value: {name: B}"), "", nil},
		"by name":           {takesBase + "replacements: [{source: {kind: Pod}, targets: [{select: {kind: Pod}, fieldPaths: ['spec.containers.*.env.[name=LAST].value']}]}]", "", nil},
		"other field":       {patching("kind: Ingress", "op: replace, path: /spec/tls/0/secretName, value: b"), "", nil},
		"other object":      {patching("kind: Ingress, name: webs", "op: remove, path: /spec/backend"), "", nil},
		"other base":        {"resources: [../other]\n" + rerouting, "", files{"other/kustomization.yaml": "resources: []"}},
		"already rewritten": {patching("kind: Ingress", "op: replace, path: /spec/defaultBackend/service/name, value: prod"), "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			repository := files{ingress: baseIngress, pod: basePod, "base/kustomization.yaml": "resources: [ingress.yaml, pod.yaml]", "prod/kustomization.yaml": c.overlay}
			for path, text := range c.more {
				repository[path] = text
			}
			repository.create(t)
			target, _ := capabilities.ForVersion("1.34")
			var r report.Report
			if _, err := Run(t.Context(), []string{"."}, Options{Target: target, Fix: true, Warn: func(string) {}}, &r); err != nil || len(r.Errors) > 0 {
				t.Fatal(err, r.Errors)
			}
			want(t, repository.changed(), map[string][]string{ingress: {pod}, pod: {ingress}, "": {ingress, pod}}[c.held]...)
			told := c.held == ""
			for _, f := range r.Findings {
				told = told || f.Outcome == engine.Unfixed && strings.Contains(f.Message, "the overlay prod/")
			}
			if !told {
				t.Errorf("no finding names the overlay: %v", r.Findings)
			}
		})
	}
}

func TestABaseStaysWhereItsRepairAddsWhatAnOverlayChanges(t *testing.T) {
	const (
		pods      = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: w, image: w}]}}"
		reference = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: w, env: [{name: HOST, value: dev}, {name: URL, value: "db://$(HOST)"}, {name: HOST, value: x}]}]}}`
		workload  = "{apiVersion: extensions/v1beta1, kind: %s, metadata: {name: web}, spec: {" + pods + "}}"
	)
	merging := func(kind, spec string) string {
		return takesBase + "patches: [{target: {kind: " + kind + "}, patch: '{kind: " + kind + ", metadata: {name: web}, spec: " + spec + "}'}]"
	}
	for name, c := range map[string]struct{ base, overlay string }{
		"empty selector": {"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {}}}}", takesBase + "commonLabels: {app: web}"},
		"strategy":       {fmt.Sprintf(workload, "Deployment"), merging("Deployment", "{strategy: {type: Recreate}}")},
		"selector":       {fmt.Sprintf(workload, "DaemonSet"), merging("DaemonSet", "{template: {metadata: {labels: {a: prod}}}}")},
		"reference":      {reference, merging("Pod", "{containers: [{name: w, env: [{name: HOST, value: prod}]}]}")},
		"plugin":         {old, takesBase + "transformers: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: a}}']"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := files{"base/o.yaml": "---\n" + c.base, "base/kustomization.yaml": "resources: [o.yaml]", "prod/kustomization.yaml": c.overlay}
			repository.create(t)
			places(t, Options{Fix: true}, ".")
			want(t, repository.changed())

			repository["prod/kustomization.yaml"] = takesBase + "namespace: prod"
			repository.create(t)
			places(t, Options{Fix: true}, ".")
			want(t, repository.changed(), "base/o.yaml")
		})
	}
}

func TestAnOverlayIsKnownAnywhereInTheRepository(t *testing.T) {
	repository := files{".git/HEAD": "", "base/ingress.yaml": baseIngress, "base/kustomization.yaml": "resources: [ingress.yaml]", "prod/kustomization.yaml": takesBase + rerouting}
	repository.create(t)
	want(t, places(t, Options{Fix: true}, "base/ingress.yaml"), "base/ingress.yaml:1 unfixed")
	want(t, repository.changed())
}
