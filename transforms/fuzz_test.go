package transforms_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/transforms"
)

// With every rule on, a stream is refused by its line, or else a second run changes nothing.
// This reaches what the rules read in annotations, arguments, images and the stream's own CRDs.
func FuzzApply(f *testing.F) {
	for _, rule := range rules.All() {
		f.Add([]byte(rule.Example.Input), false)
	}
	f.Add([]byte(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {argocd.argoproj.io/sync-options: "Prune=false, "}
spec:
  template:
    spec:
      containers:
        - name: web
          image: k8s.gcr.io/autoscaler:1.8
          args: ["--target=deployment/web"]
          env: [{name: A, value: a}, {name: A, value: $(A)b}]
          resources: {limits: {memory: 1.1Gi}}
`), true)
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, stream []byte, argoCD bool) {
		options := transforms.Options{Name: "stream", Enable: rules.Names(), ArgoCD: argoCD}
		first, err := transforms.Apply(stream, target, options)
		if err != nil {
			if placed, ok := errors.AsType[*manifest.Error](err); !ok || placed.Line == 0 {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		second, err := transforms.Apply(first.Stream, target, options)
		if err != nil {
			t.Fatalf("%v in\n%s", err, first.Stream)
		}
		if !bytes.Equal(second.Stream, first.Stream) {
			t.Fatalf("a second run turns\n%s\ninto\n%s", first.Stream, second.Stream)
		}
	})
}
