package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	kubeyaml "go.yaml.in/yaml/v2"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// readsAs reports whether Kubernetes would read text as want. Everyday YAML goes
// through the quick parser, which tests hold to decodesAs.
func (d *Document) readsAs(text []byte, want *tree.Node) bool {
	var nodes arena
	defer nodes.free()
	if syntax, plain := parseQuickly(text, &nodes, math.MaxInt); syntax != nil && utf8.Valid(text) {
		if plain && d.stream.limits.Depth >= quickDepth {
			return tree.Equal((*tree.Node)(syntax), want)
		}
		if got, err := (&flattener{document: d, inPlace: true}).flatten(syntax); err == nil {
			return tree.Equal(got, want)
		}
	}
	return decodesAs(text, want, d.json)
}

// decodesAs uses the decoders that Kubernetes uses, and none of this package's parsing.
func decodesAs(text []byte, want *tree.Node, isJSON bool) bool {
	var got any
	if isJSON {
		decoder := json.NewDecoder(bytes.NewReader(text[skipBlank(text, 0):]))
		decoder.UseNumber()
		return decoder.Decode(&got) == nil && matches(got, want)
	}
	return kubeyaml.Unmarshal(text, &got) == nil && matches(got, want)
}

func matches(got any, want *tree.Node) bool {
	switch got := got.(type) {
	case map[string]any:
		return matchesFields(got, want)
	case map[any]any:
		for key, value := range got {
			if _, isString := key.(string); !isString {
				delete(got, key)
				got[fmt.Sprint(key)] = value
			}
		}
		return matchesFields(got, want)
	case []any:
		if !want.IsList() || want.Len() != len(got) {
			return false
		}
		for i, item := range want.Content {
			if !matches(got[i], (*tree.Node)(item)) {
				return false
			}
		}
		return true
	}
	return matchesScalar(got, want)
}

func matchesFields[Key comparable](got map[Key]any, want *tree.Node) bool {
	if !want.IsMap() || want.Len() != len(got) {
		return false
	}
	for name, value := range want.Fields() {
		key, _ := any(name).(Key)
		if field, found := got[key]; !found || !matches(field, value) {
			return false
		}
	}
	return true
}

func matchesScalar(got any, want *tree.Node) bool {
	var text string
	switch got := got.(type) {
	case nil:
		return want.IsNull()
	case string:
		return want.IsString() && want.Value == got
	case time.Time: // only under an explicit !!timestamp, which is kept as written
		return want.IsString()
	case float64:
		if math.IsInf(got, 0) || math.IsNaN(got) {
			return want.IsScalar() && want.Tag == yaml.NodeTagFloat
		}
		text = strconv.FormatFloat(got, 'g', -1, 64)
	default:
		text = fmt.Sprint(got)
	}
	return tree.Equal(&tree.Node{Kind: yaml.ScalarNode, Tag: plainTag(text), Value: text}, want)
}
