package chartcopy

import (
	"reflect"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/chartshim/chartshim/internal/helm/action"
	"github.com/chartshim/chartshim/internal/helm/exec"
)

func chartOf(metadata, template string) (*chart.Chart, error) {
	return loader.LoadFiles([]*loader.BufferedFile{{Name: "Chart.yaml", Data: []byte(metadata)}, {Name: "templates/hook.yaml", Data: []byte(template)}})
}

// Helm renders the packed copy with the repair in the hook's place, whatever either holds.
func FuzzRepairHooks(f *testing.F) {
	f.Add("kind: ConfigMap\n---\n", "kind: Job\nargs: [\"a\\n\", `b`]", "kind: Job\nargs: ['{{ .Values.a }}', é]\n")
	f.Add("", "a: <no value>b\xff", "%s $1")
	f.Fuzz(func(t *testing.T, before, hook, repair string) {
		const path = "c/templates/hook.yaml"
		render := func(c *chart.Chart) (string, error) {
			files, err := engine.Render(c, map[string]any{"Values": map[string]any{"text": before + hook}})
			return files[path], err
		}
		loaded, err := chartOf("{apiVersion: v2, name: c, version: 1.0.0}", "{{ .Values.text }}")
		if err != nil {
			t.Fatal(err)
		}
		plain, err := render(loaded)
		old := strings.ReplaceAll(hook, "<no value>", "")
		want := strings.ReplaceAll(plain, old, repair)
		if err != nil || old == "" || !strings.Contains(plain, old) || strings.Contains(want, "<no value>") {
			return
		}
		c := &Copy{helm: &exec.Helm{}, loaded: loaded}
		defer c.helm.Close()
		line, err := c.Edited(exec.Line{}.With(exec.Operand("c")), action.Repairs{Hooks: []action.FileRepair{{Path: path, Old: old, New: repair}}})
		if err != nil {
			t.Fatal(err)
		}
		packed, err := loader.LoadFile(line.Chart())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := render(packed); err != nil || got != want {
			t.Errorf("got %q, want %q, %v", got, want, err)
		}
	})
}

// Helm reads in the copy's Chart.yaml all that it read before, but kubeVersion.
func FuzzDropKubeVersion(f *testing.F) {
	const head = "apiVersion: v2\nname: c\nversion: 1.0.0\n"
	f.Add(head + "kubeVersion: \">=1.19 <1.25\" # tested\ndescription: |\n  kubeVersion: a\nappVersion: 1.10\n")
	f.Add(head + "kubeVersion: &k 1.x\nannotations: {k: *k}\nkubeVersion: 1.2.x\n")
	f.Add(head + "KubeVersion: 1.x\n")
	f.Add(`{"name": "c", "kubeVersion": "<1.25", "version": "1.0.0"}`)
	f.Fuzz(func(t *testing.T, metadata string) {
		loaded, err := chartOf(metadata, "")
		if err != nil {
			return
		}
		want := *loaded.Metadata
		c := &Copy{helm: &exec.Helm{}, loaded: loaded}
		defer c.helm.Close()
		if _, constraint, err := c.DropKubeVersion(); err != nil {
			return
		} else if constraint != want.KubeVersion {
			t.Errorf("the constraint is %q, want %q", constraint, want.KubeVersion)
		}
		packed, err := loader.LoadFile(c.Path())
		if err != nil {
			t.Fatal(err)
		}
		if want.KubeVersion = ""; !reflect.DeepEqual(*packed.Metadata, want) {
			t.Errorf("got %+v, want %+v", *packed.Metadata, want)
		}
	})
}
