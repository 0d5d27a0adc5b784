package capabilities

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/kube/targetcrds"
)

// A file is refused by its name, or else is written so that it reads back alike, with its CRDs.
func FuzzParse(f *testing.F) {
	const head = "apiVersion: chartshim/v1\nkind: Capabilities\nkubeVersion: v1.34.3-eks-a5565ad\n"
	const widgets = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
 "spec": {"group": "example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "served": true}]}}`
	f.Add([]byte(head + "vendor: eks\ncomplete: true\napiVersions:\n  - v1\n  - example.com/v1/Widget\n" + widgetCRD))
	f.Add([]byte("# prod\n---\n" + head + "apiVersions: [v1]\n---\n" + widgets + "\n---\n" + widgets))
	f.Add([]byte(`{"apiVersion": "chartshim/v1", "kind": "Capabilities", "kubeVersion": "1.29", "apiVersions": ["v1"]}` + widgets + widgets))
	f.Fuzz(func(t *testing.T, data []byte) {
		target, err := Parse("prod.yaml", data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "prod.yaml:") {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		written := target.Marshal()
		again, err := Parse("written", written)
		if err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
		if again.version != target.version || again.vendor != target.vendor || targetcrds.Complete(again) != targetcrds.Complete(target) || !slices.Equal(again.apiVersions, target.apiVersions) {
			t.Fatalf("%s\nis read back as\n%s", written, again.Marshal())
		}
		if want, err := (crd.File{Text: data}).All(); err == nil {
			if got, err := (crd.File{Text: []byte(targetcrds.Of(again))}).All(); err != nil || !bytes.Equal(crd.Record(got...), crd.Record(want...)) {
				t.Fatalf("the CRDs are\n%s\nwant\n%s\n%v", crd.Record(got...), crd.Record(want...), err)
			}
		}
	})
}
