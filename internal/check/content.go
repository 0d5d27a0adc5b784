package check

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// isOtherData reports whether a file is sound and holds no Kubernetes object,
// as values, CI settings and package.json do. A broken file is not such a one:
// it may have been meant as a manifest.
func (c *checker) isOtherData(in input, data []byte) bool {
	stream, err := manifest.Split(in.path, data, c.limits())
	if err != nil {
		return isForeign(in, data)
	}
	for _, document := range stream.Parts() {
		draft, err := document.Parse()
		if err != nil {
			return isForeign(in, data)
		}
		// Plain text parses as one string. Whoever named the file took it for more.
		if document.IsItem() || resemblesObject(draft.Root) || in.named && draft.Root.IsScalar() {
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

// looseJSON matches a comment or a trailing comma, as in tsconfig.json.
var looseJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)/[/*]|,\s*[\]}]`) })

// isForeign reports whether a file that Kubernetes cannot read is in another
// program's dialect: YAML with its own tags or keys, or JSON with comments.
func isForeign(in input, data []byte) bool {
	const largest = 16 << 20
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data[:min(len(data), largest)]) // it replaces what is invalid
	if bytes.Contains(text, []byte("apiVersion")) {
		return false
	}
	if strings.EqualFold(filepath.Ext(in.path), ".json") && (!in.named || looseJSON().Match(text)) {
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

// roots yields the documents that parse. The others are reported where the file is examined.
func roots(data []byte, limits manifest.Limits) iter.Seq[*tree.Node] {
	return func(yield func(*tree.Node) bool) {
		stream, err := manifest.Split("", data, limits)
		if err != nil {
			return
		}
		for _, document := range stream.Documents {
			if draft, err := document.Parse(); err == nil && !yield(draft.Root) {
				return
			}
		}
	}
}

// hasPatchDirective knows a strategic merge patch that no kustomization names.
func (c *checker) hasPatchDirective(data []byte) bool {
	found := false
	if bytes.Contains(data, []byte("$patch")) {
		for root := range roots(data, c.limits()) {
			if root.Get("kind").Text() != "CustomResourceDefinition" {
				root.Walk(func(n *tree.Node) { found = found || n.Get("$patch").IsScalar() })
			}
		}
	}
	return found
}

var yttCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)#@( |(overlay|data|yaml)/)`) })

// whyNotToEdit says why a file that reads as a manifest would be broken by a
// repair, or is empty.
func (c *checker) whyNotToEdit(data []byte) string {
	if bytes.Contains(data, []byte("#@")) && yttCode().Match(data) {
		return "its comments are ytt code"
	}
	if bytes.Contains(data, []byte("sops")) {
		for root := range roots(data, c.limits()) {
			if root.Get("sops", "mac").IsScalar() {
				return "SOPS would no longer decrypt it"
			}
		}
	}
	return ""
}
