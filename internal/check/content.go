package check

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/tree"
)

// isOtherData reports whether a file is sound and holds no Kubernetes object,
// as values, CI settings and package.json do. A broken file is not such a one:
// it may have been meant as a manifest.
func (c *checker) isOtherData(in input, data []byte) bool {
	stream, err := manifest.Split(in.path, data, c.limits())
	if err != nil {
		return isForeign(in, data)
	}
	for _, document := range stream.Documents {
		draft, err := document.Parse()
		if err != nil {
			return isForeign(in, data)
		}
		// Plain text parses as one string. Whoever named the file took it for more.
		if resemblesObject(draft.Root) || in.named && draft.Root.IsScalar() {
			return false
		}
	}
	return true
}

// resemblesObject takes two of an object's three marks, so that one which lacks
// a mark is reported, while a pipeline's "kind" alone is not.
func resemblesObject(root *tree.Node) bool {
	marks := 0
	for _, present := range []bool{root.Get("apiVersion").IsScalar(), root.Get("kind").IsScalar(), root.Get("metadata").IsMap()} {
		if present {
			marks++
		}
	}
	return marks >= 2
}

// isForeign reports whether a file that Kubernetes cannot read is in another
// program's dialect: YAML with its own tags or keys, or JSON with comments.
func isForeign(in input, data []byte) bool {
	const largest = 16 << 20
	text := bytes.ReplaceAll(data[:min(len(data), largest)], []byte{0}, nil) // finds ASCII in UTF-16 too
	if bytes.Contains(text, []byte("apiVersion")) {
		return false
	}
	if !in.named && strings.EqualFold(filepath.Ext(in.path), ".json") {
		return true
	}
	if len(data) > largest {
		return false
	}
	foreign := false
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); err != nil {
			return foreign && errors.Is(err, io.EOF)
		}
		foreign = foreign || goesBeyondJSON(&node)
	}
}

// goesBeyondJSON reports whether YAML has a tag, a key or a number that JSON cannot hold.
func goesBeyondJSON(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 || n.Tag == yaml.NodeTagFloat && strings.ContainsAny(n.Value, "nN") {
		return true
	}
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if isKey && (child.Kind != yaml.ScalarNode || child.Tag == yaml.NodeTagNull) || goesBeyondJSON(child) {
			return true
		}
	}
	return false
}
