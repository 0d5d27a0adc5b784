package config

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ParseFunction reads a kustomize function's config: a Config, or a ConfigMap
// whose data has the same keys, or the flags' names. Errors name the stream and
// take their lines from line.
func ParseFunction(stream string, node *tree.Node, line func(*tree.Node) int) (*Config, error) {
	r := &reader{name: stream, dir: ".", line: line}
	switch kind := node.Get("kind").Text(); {
	case kind == formatKind:
		return r.file(node)
	case kind != "ConfigMap" && node.Len() > 0:
		return nil, r.errorAt(node, "functionConfig must be a ConfigMap, or a %s of %s", formatKind, APIVersion)
	case node.Get("data") == nil:
		return &Config{}, nil
	}
	data := node.Get("data").Clone()
	for key := range node.Get("data").Fields() {
		if name := keyOfFlag(key); name != key && data.Key(name) != nil {
			return nil, r.errorAt(data.Key(key), "%s and %s are one setting: keep one", key, name)
		} else if r.settingFields()[name] != nil {
			data.Rename(key, name)
		}
	}
	return r.settings(data, r.settingFields())
}

// keyOfFlag turns "kube-version" into "kubeVersion".
func keyOfFlag(flag string) string {
	if flag == "component" {
		return "components"
	}
	words := strings.Split(flag, "-")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
