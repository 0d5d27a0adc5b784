package config

import (
	"bytes"
	"errors"
	"testing"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules"
)

// A file is refused at one of its lines, or else holds nothing that the rules would refuse later.
func FuzzParse(f *testing.F) {
	for _, body := range []string{
		"kubeVersion: \"1.34\"\nenable: [undeclared-field]\nfailOn: lossy\naccept:\n  - removed-kind\n  - {rule: api-version, kind: Ingress, name: web-*}\n",
		"patches:\n  - target: {kind: Service, name: web.*, labelSelector: \"app in (a, b)\"}\n    optional: true\n    patch: |\n      - {op: add, path: /spec/a, value: 1}\n",
		"patches:\n  - path: a.yaml\n    chart: redis\n  - options: {allowNameChange: true}\n    patch: |\n      apiVersion: v1\n      kind: Pod\n      metadata: {name: a}\n",
		"images:\n  - {name: nginx, newTag: \"1.27\", release: web}\n  - prefix: docker.io/bitnami\n    newPrefix: mirror.example.com/bitnami\n",
	} {
		f.Add([]byte("apiVersion: chartshim/v1\nkind: Config\n" + body))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse(FileName, data)
		if err == nil {
			err = c.ReadPatchFiles(func(string, string) ([]byte, error) {
				return []byte("{apiVersion: v1, kind: Pod, metadata: {name: a}}"), nil
			})
		}
		if err != nil {
			if placed, ok := errors.AsType[*manifest.Error](err); !ok || placed.File != FileName || placed.Line < 1 || placed.Line > 1+bytes.Count(data, []byte("\n")) {
				t.Fatalf("the error names no line of the file: %v", err)
			}
			return
		}
		options := rules.Options{Enable: c.Enable, Disable: c.Disable, Components: c.Components, Renames: c.Renames, PodSpecs: c.PodSpecs, Patches: c.Patches, Images: c.Images}
		if err := options.Validate(); err != nil {
			t.Errorf("refused too late to name a line: %v", err)
		}
	})
}
