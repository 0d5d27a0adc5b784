package releases

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/helm/render"
	"github.com/chartshim/chartshim/internal/helm/unusedvalue"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// values are as Helm holds them: JSON, decoded.
type values = map[string]any

// merged keeps a null, which later removes the chart's default. It shares the maps that only one side has.
func merged(below, above values) values {
	all := values{}
	maps.Copy(all, below)
	for key, value := range above {
		old, wasMap := all[key].(values)
		if inner, isMap := value.(values); isMap && wasMap {
			value = merged(old, inner)
		}
		all[key] = value
	}
	return all
}

func isEncrypted(root *tree.Node) bool { return root.Get("sops", "mac").IsScalar() }

// readValues returns the text of a values file, which messages call name.
func readValues(path, name string) ([]byte, error) {
	if strings.Contains(name, "://") {
		return nil, errors.New("a values file is remote or encrypted")
	}
	data, err := safefile.ReadRegular(path, largestFile)
	if err != nil {
		return nil, fmt.Errorf("its values file %s cannot be read here: %w", name, safefile.Cause(err))
	}
	return data, requirePlain(name, data)
}

func requirePlain(name string, data []byte) error {
	if bytes.Contains(data, []byte("sops")) {
		if draft, err := manifest.Open(name, data); err == nil && isEncrypted(draft.Root) {
			return fmt.Errorf("its values in %s are encrypted", name)
		}
	}
	return nil
}

func parseValues(helmVersion int, name string, data []byte) (values, error) {
	parsed, err := render.ParseValues(cmp.Or(helmVersion, 3), name, data)
	if err != nil {
		return nil, brokenError{fmt.Errorf("its values do not parse: %w", err)}
	}
	return parsed, nil
}

// addValues lays the text of a values file over those so far.
func (r *reading) addValues(name string, data []byte) error {
	parsed, err := parseValues(r.Render.HelmVersion, name, data)
	r.Render.BaseValues = merged(r.Render.BaseValues, parsed)
	r.noteAnchors(unusedvalue.Documents(data)...)
	return err
}

// noteAnchors keeps the documents that values came from, since a key that holds an anchor is no unused value.
func (r *reading) noteAnchors(documents ...*tree.Node) {
	r.Render.Written = slices.Concat(r.Render.Written, documents)
}

// jsonOf takes an absent node for an empty mapping.
func jsonOf(n *tree.Node) []byte {
	if n.IsNull() {
		return []byte("{}")
	}
	return n.JSON()
}
