package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chartshim/chartshim/"

// layers run from the bottom up. A package belongs to the longest entry that it is in
// or below, and may import its own entry and those of lower layers.
var layers = [][]string{
	{"internal/suggest", "internal/shell", "internal/diff", "internal/files", "internal/manifest"},
	{"internal/kube"},
	{"capabilities"},
	{"internal/engine"},
	{"internal/kube/object"},
	{"internal/kube/cluster"},
	{"internal/rules/podspecs", "internal/rules/component", "internal/rules/syncoptions"},
	{"internal/rules/apis", "internal/rules/duplicates", "internal/rules/images"},
	{"internal/rules/custom"},
	{"internal/rules/fields", "internal/rules/scheduler", "internal/rules/operators", "internal/rules/advice", "internal/rules/patches", "internal/rules/admission"},
	{"internal/rules"},
	{"transforms", "internal/report", "internal/helm/chartsource", "internal/helm/gated", "internal/helm/redact", "internal/helm/lookup", "internal/helm/release"},
	{"internal/helm/action", "internal/plan/change", "internal/plan/snapshot", "internal/plan/dedupe", "internal/plan/shaped"},
	{"internal/helm/chartpath"},
	{"internal/helm/diagnose", "internal/helm/unusedvalue", "internal/helm/unstablevalue"},
	{"internal/helm/render", "internal/config", "internal/rules/ruledoc", "internal/helm/exec", "internal/plan/checks", "internal/apply"},
	{"render", "internal/helm/chartcopy", "internal/plan", "internal/template", "internal/argocd"},
	{"internal/helm/cli", "internal/plan/fixture"},
	{"internal/wrapper", "internal/postrender", "internal/check", "internal/scan", "internal/krm"},
	{"internal/migrate"},
	{"internal/cli"},
	{"internal/plan/fixture/recorder"},
}

func layerOf(path string) (layer int, entry string) {
	for i, entries := range layers {
		for _, candidate := range entries {
			if strings.HasPrefix(path+"/", module+candidate+"/") && len(candidate) > len(entry) {
				layer, entry = i, candidate
			}
		}
	}
	return layer, entry
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func TestImportsPointDown(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./capabilities/...", "./render/...", "./transforms/...", "./internal/...")) {
		paths := strings.Fields(line)
		layer, entry := layerOf(paths[0])
		if entry == "" {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			below, other := layerOf(imported)
			if other == "transforms" || other == "render" || other != "" && other != entry && below >= layer {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestImportersGetNeitherHelmNorKubernetes(t *testing.T) {
	modules := strings.Fields(goList(t, "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./transforms", "./capabilities"))
	for _, module := range slices.Compact(modules) {
		// kyaml brings kube-openapi, and its validator brings utils.
		if strings.HasPrefix(module, "helm.sh/") || strings.HasPrefix(module, "k8s.io/") && module != "k8s.io/kube-openapi" && module != "k8s.io/utils" {
			t.Errorf("%s is imported", module)
		}
	}
}
