package lookup

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/files/confine"
	"github.com/chartshim/chartshim/internal/files/safefile"
	"github.com/chartshim/chartshim/internal/manifest"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// objects holds each object under the query that names it.
type objects map[Query]*tree.Node

// InFiles finds the objects of some files, and of the YAML and JSON files below some
// folders. Of two objects with one name, the later wins. With no paths, it returns nil.
func InFiles(files *confine.Files, paths []string, limits manifest.Limits) (Func, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	known := objects{}
	for _, path := range paths {
		if err := known.read(files, path, limits); err != nil {
			return nil, err
		}
	}
	return known.find, nil
}

func (o objects) read(files *confine.Files, path string, limits manifest.Limits) error {
	file, err := files.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the objects for lookup in %s: %w", path, safefile.Cause(err))
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		data, err := manifest.Read(path, file, limits)
		if err != nil {
			return err
		}
		return o.add(path, data, limits)
	}
	entries, err := file.ReadDir(-1)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && (entry.IsDir() || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))) {
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if err := o.read(files, filepath.Join(path, name), limits); err != nil {
			return err
		}
	}
	return err
}

func (o objects) add(path string, data []byte, limits manifest.Limits) error {
	stream, err := manifest.Split(path, data, limits)
	if err != nil {
		return err
	}
	for _, document := range stream.Documents {
		draft, err := document.Parse()
		if err != nil {
			return err
		}
		found, err := draft.Objects()
		if err != nil {
			return err
		}
		for _, object := range found {
			q := Query{object.Get("apiVersion").Text(), object.Get("kind").Text(), object.Get("metadata", "namespace").Text(), object.Get("metadata", "name").Text()}
			if q.Name == "" {
				return &manifest.Error{File: path, Line: draft.Line(object), Cause: "an object for lookup needs a metadata.name"}
			}
			if q.APIVersion == "v1" && q.Kind == "Secret" {
				// A server stores only data, so that is all that a chart reads.
				for key, value := range object.Get("stringData").Fields() {
					object.Ensure("data").Set(key, tree.String(base64.StdEncoding.EncodeToString([]byte(value.Text()))))
				}
				object.Delete("stringData")
			}
			o[q] = object
		}
	}
	return nil
}

// find takes an object with no namespace for one of any, as a cluster-wide object is.
func (o objects) find(_ context.Context, q Query) ([]byte, error) {
	if q.Name != "" {
		if object := cmp.Or(o[q], o[Query{q.APIVersion, q.Kind, "", q.Name}]); object != nil {
			return object.JSON(), nil
		}
		return nil, nil
	}
	items := tree.List()
	byName := func(a, b Query) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	for _, held := range slices.SortedFunc(maps.Keys(o), byName) {
		if held.APIVersion == q.APIVersion && held.Kind == q.Kind && (q.Namespace == "" || held.Namespace == "" || held.Namespace == q.Namespace) {
			items.Append(o[held])
		}
	}
	return tree.Map(tree.F("apiVersion", tree.String(q.APIVersion)), tree.F("kind", tree.String(q.Kind+"List")), tree.F("metadata", tree.Map()), tree.F("items", items)).JSON(), nil
}
