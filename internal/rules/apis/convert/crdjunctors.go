package convert

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

var (
	junctors = []string{"allOf", "anyOf", "oneOf", "not"}
	// outerKeywords may not appear under a junctor.
	outerKeywords = []string{"additionalProperties", intOrString, embeddedResource, listType, listMapKeys, mapType, celRules}
)

// branches returns the schemas under one junctor.
func branches(schema *tree.Node, junctor string) []*tree.Node {
	if junctor == "not" {
		return schema.All(junctor)
	}
	return schema.Get(junctor).Items()
}

// convertJunctors leaves under allOf, anyOf, oneOf and not only checks of values,
// as v1 demands. One that needs more is dropped whole: to weaken a branch of a
// oneOf or a not would refuse objects that were valid.
func (s schemaConverter) convertJunctors(schema *tree.Node, path *schemaPath) {
	for _, junctor := range junctors {
		all := branches(schema, junctor)
		if len(all) == 0 || isIntOrStringIdiom(schema, junctor) {
			continue
		}
		if isUnset(schema.Get("type")) && !schema.Get(intOrString).IsTrue() {
			if (junctor == "anyOf" || junctor == "oneOf") && offersIntOrString(all) {
				schema.PutBefore(junctor, tree.F(intOrString, tree.Bool(true)))
				schema.Delete(junctor)
				continue
			}
			if kind := sharedType(all); kind != "" && junctor != "not" {
				putFirst(schema, tree.F("type", tree.String(kind)))
			}
		}
		if slices.ContainsFunc(all, func(branch *tree.Node) bool { return !isExpressible(branch, schema) }) {
			s.unchecked(schema, path, junctor)
			continue
		}
		for _, branch := range all {
			s.reduceToChecks(branch, schema, path)
		}
	}
}

// isIntOrStringIdiom reports whether a junctor is one of the two in which v1 allows types.
func isIntOrStringIdiom(schema *tree.Node, junctor string) bool {
	if !schema.Get(intOrString).IsTrue() {
		return false
	}
	all := branches(schema, junctor)
	if junctor == "allOf" {
		rest := all[1:]
		if all = branches(all[0], "anyOf"); slices.ContainsFunc(rest, func(b *tree.Node) bool { return b.Get("type") != nil }) {
			return false
		}
	} else if junctor != "anyOf" {
		return false
	}
	return offersIntOrString(all) && all[0].Get("type").Text() == "integer"
}

func offersIntOrString(branches []*tree.Node) bool {
	if len(branches) != 2 || branches[0].Len() != 1 || branches[1].Len() != 1 {
		return false
	}
	first, second := branches[0].Get("type").Text(), branches[1].Get("type").Text()
	return min(first, second) == "integer" && max(first, second) == "string"
}

// sharedType returns the type that every branch demands, or "".
func sharedType(branches []*tree.Node) string {
	kind := branches[0].Get("type").Text()
	differs := func(branch *tree.Node) bool { return branch.Get("type").Text() != kind }
	if !slices.Contains(schemaTypes, kind) || slices.ContainsFunc(branches, differs) {
		return ""
	}
	return kind
}

// isExpressible reports whether a branch checks the same without the keywords
// that only outer, the schema of the same value outside the junctors, may have.
func isExpressible(branch, outer *tree.Node) bool {
	if branch.IsNull() {
		return true
	}
	if !branch.IsMap() || !hasValidPattern(branch) || branch.Get("uniqueItems").IsTrue() || branch.Get("properties").Key("metadata") != nil {
		return false
	}
	for keyword, value := range branch.Fields() {
		switch {
		case isUnset(value), keyword == "additionalProperties" && value.IsTrue():
		case keyword == "type" && value.Text() != outer.Get("type").Text(),
			keyword == "properties" && outer.Get("additionalProperties") != nil,
			keyword == "items" && !isExpressible(value, outer.Get("items")),
			slices.Contains(outerKeywords, keyword), slices.Contains(refusedKeywords, keyword):
			return false
		}
	}
	for name, property := range branch.Get("properties").Fields() {
		if !isExpressible(property, outer.Get("properties", name)) {
			return false
		}
	}
	for _, junctor := range junctors {
		if slices.ContainsFunc(branches(branch, junctor), func(inner *tree.Node) bool { return !isExpressible(inner, outer) }) {
			return false
		}
	}
	return true
}

// reduceToChecks strips an expressible branch, and declares in outer each field that it names.
func (s schemaConverter) reduceToChecks(branch, outer *tree.Node, path *schemaPath) {
	s.dropUnknownKeywords(branch, path)
	branch.Delete("type", "description", "title", "default", "nullable", preserveUnknown)
	branch.Delete(outerKeywords...)
	for name, property := range branch.Get("properties").Fields() {
		s.reduceToChecks(property, outer.Ensure("properties", name), path.child(name))
	}
	if items := branch.Get("items"); items.IsMap() {
		s.reduceToChecks(items, outer.Ensure("items"), path.child("*"))
	}
	for _, junctor := range junctors {
		for _, inner := range branches(branch, junctor) {
			s.reduceToChecks(inner, outer, path)
		}
	}
}
