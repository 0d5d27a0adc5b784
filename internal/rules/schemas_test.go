package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
	"github.com/chartshim/chartshim/internal/rules/custom"
)

const oldWidget = "---\napiVersion: example.com/v1beta1\nkind: Widget\nmetadata: {name: web}\nspec: {size: 1}\n"

func widgetCRD(version, field string) crd.File {
	return crd.File{Text: fmt.Appendf(nil, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s: {type: integer}}}}}}}
`, version, field)}
}

func TestWhichCRDCounts(t *testing.T) {
	old, current, other := widgetCRD("v1beta1", "size"), widgetCRD("v1", "size"), widgetCRD("v1", "replicas")
	cluster := func(files ...crd.File) custom.Sources {
		return custom.Sources{Cluster: crd.In(files...)}
	}
	for name, c := range map[string]struct {
		sources custom.Sources
		inInput crd.File
		want    string
	}{
		"none":                          {sources: cluster(), want: "unserved-kind: unfixed"},
		"the cluster's":                 {sources: cluster(current), want: "custom-version: lossy"},
		"one that is installed":         {sources: cluster(current).Installing(old)},
		"the input's":                   {sources: cluster(current), inInput: old},
		"an offered one, alone":         {sources: cluster().Offering(old)},
		"an offered one lends a schema": {sources: cluster(current).Offering(old), want: "custom-version: fixed"},
		"offered, and rendered too":     {sources: cluster(current).Offering(old), inInput: old, want: "custom-version: fixed"},
		"stored, with its own old CRD":  {sources: cluster(current).Stored(), inInput: old, want: "custom-version: fixed"},
		"stored, and does not fit":      {sources: cluster(other).Stored(), want: "custom-version: lossy"},
	} {
		got := string(describe(mustApply(t, append([]byte(oldWidget), c.inInput.Text...), targetcrds.AsComplete(targetFor(t, "1.34")), Options{Schemas: c.sources})))
		if !strings.Contains(got, c.want) || strings.Count(got, "\n") != min(len(c.want), 1) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASchemaThatCannotBeReadIsNotAMissingCRD(t *testing.T) {
	down := func(lifecycle.GroupKind) (*crd.Definition, error) { return nil, errors.New("the server is down") }
	for listed, want := range map[string]string{"example.org/v1": "", "example.com/v1beta1/Widget": "", "example.com/v1/Widget": "custom-version: unfixed"} {
		sources := custom.Sources{Cluster: down, Unchecked: &custom.Unchecked{}}.Offering(widgetCRD("v1", "size"))
		result := mustApply(t, []byte(oldWidget), targetcrds.AsComplete(targetFor(t, "1.34")).WithAPIVersions(listed), Options{Schemas: sources})
		got, notes := string(describe(result)), strings.Join(sources.Unchecked.Notes(), "\n")
		if string(result.Stream) != oldWidget || !strings.Contains(got, want) || len(result.Findings) != min(len(want), 1) || !strings.Contains(notes, "the server is down") {
			t.Errorf("with %s: got %q and %q", listed, got, notes)
		}
	}
}

func TestOnlyTheCRDsThatAreNeededAreRead(t *testing.T) {
	const builtIn = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
	for stream, want := range map[string][]string{builtIn: nil, builtIn + oldWidget + oldWidget: {"Widget"}} {
		var asked []string
		find := func(kind lifecycle.GroupKind) (*crd.Definition, error) {
			asked = append(asked, kind.Kind)
			return crd.In(widgetCRD("v1beta1", "size"))(kind)
		}
		mustApply(t, []byte(stream), targetFor(t, "1.34"), Options{Schemas: custom.Sources{Cluster: find}})
		if !slices.Equal(asked, want) {
			t.Errorf("asked for %v, want %v", asked, want)
		}
	}
}

func TestWhatHasNoSchemaIsCounted(t *testing.T) {
	gadget := strings.Replace(oldWidget, "Widget", "Gadget", 1)
	stream := []byte(oldWidget + gadget + strings.Replace(gadget, "web", "db", 1))
	sources := custom.Sources{Unchecked: &custom.Unchecked{}}.Installing(widgetCRD("v1beta1", "size"))
	for range 2 {
		mustApply(t, stream, targetFor(t, "1.34"), Options{Schemas: sources})
	}
	if notes := sources.Unchecked.Notes(); len(notes) != 1 || !strings.HasPrefix(notes[0], "2 custom resources were not checked (Gadget)") {
		t.Errorf("got %q", notes)
	}
}
