package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/capabilities"
	"github.com/chartshim/chartshim/internal/kube/lifecycle"
	"github.com/chartshim/chartshim/internal/kube/podsecurity"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/report"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/suggest"
)

// Parse reads the config file at path from its content.
func Parse(path string, data []byte) (*Config, error) {
	draft, err := manifest.Open(path, data)
	if err != nil {
		return nil, err
	}
	r := &reader{name: path, dir: filepath.Dir(path), line: draft.Line}
	if repeated := draft.RepeatedKeys(); len(repeated) > 0 {
		return nil, r.errorAt(repeated[0].Key, "the key %q is repeated: keep one", repeated[0].Key.Value)
	}
	if draft.Root.IsNull() {
		return &Config{}, nil
	}
	return r.file(draft.Root)
}

// reader turns nodes into a Config.
type reader struct {
	name, dir string
	line      func(*tree.Node) int
	config    Config
}

// fields says how each key of a mapping is read.
type fields map[string]func(value *tree.Node) error

func (r *reader) errorAt(at *tree.Node, format string, args ...any) error {
	return &manifest.Error{File: r.name, Line: r.line(at), Cause: fmt.Sprintf(format, args...)}
}

func (r *reader) file(root *tree.Node) (*Config, error) {
	for _, want := range [][2]string{{"apiVersion", APIVersion}, {"kind", formatKind}} {
		switch value := root.Get(want[0]); {
		case value == nil:
			return nil, r.errorAt(root, "a config file starts with `apiVersion: %s` and `kind: %s`", APIVersion, formatKind)
		case value.Text() != want[1]:
			return nil, r.errorAt(value, "%s is %q, but this chartshim reads only %q", want[0], value.Text(), want[1])
		}
	}
	return r.settings(root, r.fileFields())
}

func (r *reader) fileFields() fields {
	all := r.settingFields()
	checked := func(*tree.Node) error { return nil }
	all["apiVersion"], all["kind"] = checked, checked
	// kustomize demands a name of a function's config, and finds the function there.
	all["metadata"] = checked
	return all
}

func (r *reader) settings(root *tree.Node, known fields) (*Config, error) {
	if err := r.mapping(root, known); err != nil {
		return nil, err
	}
	return &r.config, nil
}

func (r *reader) settingFields() fields {
	c := &r.config
	return fields{
		"kubeVersion": text(&c.KubeVersion, func(version string) error {
			_, err := capabilities.ForVersion(version)
			return err
		}),
		"capabilities":      r.capabilitiesPath,
		"apiVersions":       r.list(&c.APIVersions, lifecycle.CheckEntry),
		"keepKubeVersion":   boolean(&c.KeepKubeVersion),
		"ignoreKubeVersion": boolean(&c.IgnoreKubeVersion),
		"helmVersion": text(new(string), func(major string) (err error) {
			c.HelmVersion, err = ParseHelmVersion(major)
			return err
		}),
		"podSecurity": text(&c.PodSecurity, podsecurity.CheckLevel),
		"enable":      r.list(&c.Enable, checkRule),
		"disable": r.list(&c.Disable, func(name string) error {
			return rules.Options{Disable: []string{name}}.Validate()
		}),
		"components": r.components,
		"failOn": text((*string)(&c.FailOn), func(threshold string) error {
			_, err := report.ParseThreshold(threshold)
			return err
		}),
		"accept":       r.accept,
		"keepFirstEnv": r.list(&c.KeepFirstEnv, nil),
		"renames":      r.each(r.rename),
		"podSpecs":     r.each(r.podSpec),
		"patches":      r.each(r.patch),
		"images":       r.each(r.image),
	}
}

// flagOnly lists, as keys, the flags that a config file must not set.
var flagOnly = []string{
	"report", "fromCluster", "kubeconfig", "kubeContext", "namespace", "release", "helmRelease", "config", "crds", "fetch", "fix", "output", "outputDir",
	"maxStreamSize", "maxDocumentSize", "maxDepth", "maxAliasNodes",
}

// mapping reads each field of node. A null value is an absent one.
func (r *reader) mapping(node *tree.Node, known fields, required ...string) error {
	names := slices.Sorted(maps.Keys(known))
	if !node.IsMap() {
		return r.errorAt(node, "expected a mapping with the keys %s", strings.Join(names, ", "))
	}
	for key, value := range node.Fields() {
		read, ok := known[key]
		if !ok {
			return r.errorAt(node.Key(key), "unknown key %q%s", key, keyHint(key, names))
		}
		if value.IsNull() {
			continue
		}
		if err := read(value); err != nil {
			return r.within(key, value, err)
		}
	}
	for _, key := range required {
		if node.Get(key).Text() == "" {
			return r.errorAt(node, "%q is missing", key)
		}
	}
	return nil
}

func keyHint(key string, known []string) string {
	if slices.ContainsFunc(flagOnly, func(name string) bool { return strings.EqualFold(name, strings.ReplaceAll(key, "-", "")) }) {
		return ": only a flag or a variable can set that, since a config file can come from anyone's commit"
	}
	if hint := suggest.Hint(key, known); hint != "" {
		return hint
	}
	return " (known: " + strings.Join(known, ", ") + ")"
}
