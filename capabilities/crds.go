package capabilities

import (
	"bytes"
	"strings"

	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest"
)

// cutCRDs parts a file's own document from the CRDs that follow it. It reads only their heads.
func cutCRDs(name string, data []byte) (own []byte, definitions string, err error) {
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
