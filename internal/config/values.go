package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/rules"
	"github.com/chartshim/chartshim/internal/rules/apis"
	"github.com/chartshim/chartshim/internal/rules/podspecs"
)

// locate gives an error the line of a node, unless it has a line already.
func (r *reader) locate(at *tree.Node, err error) *manifest.Error {
	if located, ok := errors.AsType[*manifest.Error](err); ok {
		return located
	}
	return &manifest.Error{File: r.name, Line: r.line(at), Cause: err.Error()}
}

// within says which key's value an error is about.
func (r *reader) within(key string, value *tree.Node, err error) error {
	located := r.locate(value, err)
	located.Cause = key + ": " + located.Cause
	return located
}

// text reads a scalar as it was written, so an unquoted 1.30 stays 1.30. check may be nil.
func text(into *string, check func(string) error) func(*tree.Node) error {
	return func(value *tree.Node) error {
		if !value.IsScalar() {
			return errors.New("expected a single value")
		}
		*into = strings.TrimSpace(value.Text())
		if check == nil {
			return nil
		}
		return check(*into)
	}
}

// boolean takes a quoted one too, since a ConfigMap holds only strings.
func boolean(into *bool) func(*tree.Node) error {
	return func(value *tree.Node) error {
		if _, ok := value.Bool(); !ok && value.Text() != "true" && value.Text() != "false" {
			return errors.New("expected true or false")
		}
		*into = value.IsTrue() || value.Text() == "true"
		return nil
	}
}

func (r *reader) each(read func(item *tree.Node) error) func(*tree.Node) error {
	return func(value *tree.Node) error {
		if !value.IsList() {
			return errors.New("expected a list")
		}
		for _, item := range value.Items() {
			if err := read(item); err != nil {
				return r.locate(item, err)
			}
		}
		return nil
	}
}

// list reads a list of names, or one string of them with commas. check may be nil.
func (r *reader) list(into *[]string, check func(string) error) func(*tree.Node) error {
	var line string
	add := text(&line, func(line string) error {
		for _, name := range SplitList(line) {
			*into = append(*into, name)
			if check == nil {
				continue
			}
			if err := check(name); err != nil {
				return err
			}
		}
		return nil
	})
	return func(value *tree.Node) error {
		if value.IsScalar() {
			return add(value)
		}
		return r.each(add)(value)
	}
}

func (r *reader) capabilitiesPath(value *tree.Node) error {
	path := &r.config.Capabilities
	if err := text(path, nil)(value); err != nil || *path == "" {
		return err
	}
	if !filepath.IsAbs(*path) {
		*path = filepath.Join(r.dir, *path)
	}
	return nil
}

// components reads a mapping, or NAME=VERSION pairs as the flag takes them.
func (r *reader) components(value *tree.Node) error {
	r.config.Components = map[string]string{}
	if value.IsScalar() {
		if err := AddComponents(r.config.Components, value.Text()); err != nil {
			return err
		}
		return rules.Options{Components: r.config.Components}.Validate()
	}
	if !value.IsMap() {
		return errors.New("expected a mapping, such as `kube-scheduler: 1.27.3`")
	}
	for name, version := range value.Fields() {
		r.config.Components[name] = version.Text()
		if err := (rules.Options{Components: map[string]string{name: version.Text()}}).Validate(); err != nil {
			return r.locate(value.Key(name), err)
		}
	}
	return nil
}

// AddComponents reads a list of NAME=VERSION pairs.
func AddComponents(components map[string]string, pairs string) error {
	for _, pair := range SplitList(pairs) {
		name, version, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not NAME=VERSION, such as kube-scheduler=1.27.3", pair)
		}
		components[name] = version
	}
	return nil
}

func renameFields(rename *apis.Rename) fields {
	return fields{"kind": text(&rename.Kind, nil), "from": text(&rename.From, nil), "to": text(&rename.To, nil)}
}

func (r *reader) rename(item *tree.Node) error {
	var rename apis.Rename
	if err := r.mapping(item, renameFields(&rename), "kind", "from", "to"); err != nil {
		return err
	}
	if slices.ContainsFunc(r.config.Renames, func(other apis.Rename) bool { return other.Kind == rename.Kind && other.From == rename.From }) {
		return fmt.Errorf("this clashes with an earlier rename of %s: name each old apiVersion once", rename.Kind)
	}
	r.config.Renames = append(r.config.Renames, rename)
	return rules.Options{Renames: apis.Renames{rename}}.Validate()
}

func podSpecFields(spec *podspecs.Path) fields {
	return fields{"group": text(&spec.Group, nil), "kind": text(&spec.Kind, nil), "path": text(&spec.Path, nil)}
}

func (r *reader) podSpec(item *tree.Node) error {
	var spec podspecs.Path
	if err := r.mapping(item, podSpecFields(&spec), "group", "kind", "path"); err != nil {
		return err
	}
	r.config.PodSpecs = append(r.config.PodSpecs, spec)
	return rules.Options{PodSpecs: []podspecs.Path{spec}}.Validate()
}
