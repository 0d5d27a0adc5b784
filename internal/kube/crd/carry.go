package crd

import (
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Carried is what Carry did, and what it could not show.
type Carried struct {
	// Defaults are the paths at which an old default was written out.
	Defaults []string
	// Doubts are the places where the object may mean something else under the new schema.
	Doubts []string
}

// meaningKeywords say how a value is read. The others only narrow what is allowed.
var meaningKeywords = []string{"type", "format", "pattern", "minimum", "maximum", intOrString, listMapKeys, preserveUnknownFields, embeddedResource}

// Carry readies an object of one schema for another: it writes out each old
// default that the new schema would not fill in alike, and compares the two
// for the fields in use.
func Carry(object *tree.Node, from, to *Schema) Carried {
	var c Carried
	c.carry(object, from, to, nil)
	return c
}

func (c *Carried) doubt(path Path, why string) {
	c.Doubts = append(c.Doubts, cmp.Or(path.String(), "the object")+" "+why)
}

func (c *Carried) carry(n *tree.Node, from, to *Schema, path Path) {
	if n.IsNull() || from == nil && to == nil {
		return
	}
	if from == nil || to == nil || slices.ContainsFunc(meaningKeywords, func(k string) bool { return !tree.Equal(from.get(k), to.get(k)) }) {
		c.doubt(path, "has another schema")
	}
	if from == nil || to == nil {
		return
	}
	if slices.ContainsFunc(to.rules(), func(rule string) bool { return !slices.Contains(from.rules(), rule) }) {
		c.doubt(path, "has a new CEL rule, which only the server can check")
	}
	if n.IsMap() {
		c.carryDefaults(n, from, to, path)
	}
	for key, value := range n.Fields() {
		if !from.isStandard(key) && !isStatus(path, key) {
			c.carry(value, from.field(key), to.field(key), path.field(key))
		}
	}
	for i, item := range n.Items() {
		c.carry(item, from.Items(), to.Items(), path.item(i))
	}
}

func isStatus(parent Path, key string) bool { return len(parent) == 0 && key == "status" }

func (s *Schema) rules() []string {
	var rules []string
	for _, rule := range s.get(validations).All("[].rule") {
		rules = append(rules, rule.Text())
	}
	return rules
}

func (c *Carried) carryDefaults(n *tree.Node, from, to *Schema, path Path) {
	// defaultOf returns what a schema fills in for a field of n, if anything.
	defaultOf := func(parent *Schema, key string) *tree.Node {
		property := parent.Property(key)
		if n.Get(key) != nil || isStatus(path, key) || n.Key(key) != nil && property.get("nullable").IsTrue() {
			return nil
		}
		return property.Defaulted(property.get("default"))
	}
	for key := range from.get("properties").Fields() {
		old, property := defaultOf(from, key), to.field(key)
		switch {
		case old == nil || tree.Equal(old, defaultOf(to, key)):
		case property == nil || len(property.Pruned(old)) > 0 || len(property.Validate(old)) > 0:
			c.doubt(path.field(key), "had a default that does not fit now")
		default:
			n.Set(key, detached(old))
			c.Defaults = append(c.Defaults, path.field(key).String())
		}
	}
	for key := range to.get("properties").Fields() {
		if defaultOf(to, key) != nil && defaultOf(from, key) == nil {
			c.doubt(path.field(key), "now has a default")
		}
	}
}
