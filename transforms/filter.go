package transforms

import (
	"bytes"
	"errors"
	"io"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/capabilities"
)

// Filter is [Apply] as a [sigs.k8s.io/kustomize/kyaml/kio.Filter]. A pointer to it goes into a pipeline, and is not for concurrent use.
type Filter struct {
	Target  *capabilities.Target
	Options Options

	// Result is that of the last call of Filter. Its lines count in the nodes' own encoding, and not in their files.
	Result *Result
}

// Filter returns the repaired nodes, and leaves the given ones as they are. Each keeps the annotations by which kyaml knows its file.
func (f *Filter) Filter(nodes []*yaml.RNode) ([]*yaml.RNode, error) {
	f.Result = nil
	var stream bytes.Buffer
	encoder := yaml.NewEncoder(&stream)
	for _, node := range nodes {
		if err := encoder.Encode(withoutFolding(node.Copy().Document())); err != nil {
			return nil, err
		}
	}
	result, err := Apply(stream.Bytes(), f.Target, f.Options)
	if err != nil {
		return nil, err
	}
	if f.Result = result; bytes.Equal(result.Stream, stream.Bytes()) {
		return nodes, nil
	}
	var repaired []*yaml.RNode
	for decoder := yaml.NewDecoder(bytes.NewReader(result.Stream)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return repaired, nil
		} else if err != nil {
			return nil, err
		}
		if node := yaml.NewRNode(&document); !node.IsNilOrEmpty() {
			repaired = append(repaired, node)
		}
	}
}

// withoutFolding keeps a text as it is: kyaml's encoder adds newlines to some folded ones.
func withoutFolding(node *yaml.Node) *yaml.Node {
	if node.Style&yaml.FoldedStyle != 0 {
		node.Style = yaml.LiteralStyle
	}
	for _, child := range node.Content {
		withoutFolding(child)
	}
	return node
}
