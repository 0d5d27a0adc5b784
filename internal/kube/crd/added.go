package crd

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Added names what a CRD serves and an older one does not: versions, and the outermost of fields.
func (d *Definition) Added(old *Definition) []string {
	var added []string
	for _, name := range d.Served() {
		if was := old.Version(name); was == nil || !was.Served {
			added = append(added, "the version "+name)
			continue
		}
		for _, field := range addedFields(d.Schema(name).node(), old.Schema(name).node(), "") {
			if !slices.Contains(added, field) {
				added = append(added, field)
			}
		}
	}
	return added
}

func addedFields(schema, old *tree.Node, path string) []string {
	if schema == nil || old == nil {
		return nil
	}
	added := slices.Concat(
		addedFields(schema.Get("items"), old.Get("items"), path+"[]"),
		addedFields(schema.Get("additionalProperties"), old.Get("additionalProperties"), path+".*"))
	keepsAny := old.Get("x-kubernetes-preserve-unknown-fields").IsTrue() || old.Get("additionalProperties") != nil
	for name, property := range schema.Get("properties").Fields() {
		field := path + "." + name
		if path == "" {
			field = name
		}
		switch was := old.Get("properties", name); {
		case field == "apiVersion", field == "kind", field == "metadata":
		case was != nil:
			added = append(added, addedFields(property, was, field)...)
		case !keepsAny:
			added = append(added, field)
		}
	}
	return added
}
