package capabilities

import (
	"bytes"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest"
)

// Complete reports whether the target lists every API of its cluster, so that a
// kind which it does not list is known to be absent.
func (t *Target) Complete() bool { return t.complete }

// AsComplete returns the target with Complete set.
func (t *Target) AsComplete() *Target {
	complete := *t
	complete.complete = true
	return &complete
}

// CRDs returns the CustomResourceDefinitions that the target is known to have, as a YAML stream.
func (t *Target) CRDs() string { return t.crds }

// WithCRDs returns the target with that stream replaced. It leaves APIVersions
// as they are. A CRD is parsed only when an object of its kind is repaired.
func (t *Target) WithCRDs(stream string) *Target {
	known := *t
	if known.crds = stream; stream != "" && !strings.HasPrefix(stream, "---\n") {
		known.crds = "---\n" + stream
	}
	return &known
}

// cutCRDs parts a file's own document from the CRDs that follow it. It reads only their heads.
func cutCRDs(name string, data []byte) (own []byte, crds string, err error) {
	if !bytes.Contains(data, []byte("kind: "+crd.Kind)) && !bytes.Contains(data, []byte(`"`+crd.Kind+`"`)) {
		return data, "", nil
	}
	stream, err := manifest.Split(name, data, manifest.Limits{})
	if err != nil {
		return nil, "", err
	}
	var rest strings.Builder
	for _, document := range stream.Documents {
		draft, err := document.Skim()
		switch {
		case err != nil:
			return nil, "", err
		case draft.Root == nil:
		case own == nil:
			own = append(bytes.Repeat([]byte("\n"), document.Line()-1), document.Text()...)
		case !crd.Is(draft.Root):
			return nil, "", file{name, draft}.errorAt(draft.Root, "a second document that is no %s", crd.Kind)
		default:
			rest.WriteString("---\n")
			rest.Write(bytes.TrimSuffix(document.Text(), []byte("\n"))) // JSON may end in mid-line
			rest.WriteString("\n")
		}
		draft.Release()
	}
	return own, rest.String(), nil
}
