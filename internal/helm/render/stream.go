package render

import (
	"bytes"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

// assemble joins the rendered templates byte for byte as `helm template` does.
func (r *renderer) assemble(loaded *chart.Chart, rendered map[string]string) (*Result, error) {
	documents, err := orderDocuments(r.helm, rendered)
	if err != nil {
		return nil, err
	}

	result := &Result{}
	listed := map[string]bool{}
	add := func(source, text string) {
		for _, part := range []string{"---\n# Source: ", source, "\n", text, "\n"} {
			result.Stream = append(result.Stream, part...)
		}
		if !listed[source] {
			listed[source] = true
			result.Sources = append(result.Sources, source)
		}
	}
	if r.IncludeCRDs {
		for _, crd := range loaded.CRDObjects() {
			add(crd.Filename, string(crd.File.Data))
		}
	}
	for _, d := range documents {
		if d.events == nil {
			add(d.source, d.text)
		}
	}
	result.Stream = append(bytes.TrimSpace(result.Stream), '\n')
	for _, d := range documents {
		switch unknown := slices.IndexFunc(d.events, isUnknownEvent); {
		case unknown >= 0:
			r.warn("%s: left out a %s, as Helm does, since there is no hook %q", d.source, d.kind, d.events[unknown])
		case d.events == nil, r.NoHooks, r.SkipTests && slices.ContainsFunc(d.events, isTestEvent):
		default:
			add(d.source, d.text)
		}
	}
	if i := slices.IndexFunc(documents, func(d document) bool { return d.headless && listed[d.source] }); i >= 0 {
		result.Fault = r.explained(fmt.Errorf("%s: not a Kubernetes object: it lacks an apiVersion or a kind", documents[i].source))
	}
	result.Warnings = r.warnings
	return result, nil
}

// joinCRDs returns the files of each crds/ folder as one stream.
func joinCRDs(loaded *chart.Chart) (stream []byte) {
	for _, crd := range loaded.CRDObjects() {
		stream = fmt.Appendf(stream, "---\n# Source: %s\n%s\n", crd.Filename, crd.File.Data)
	}
	return stream
}
