package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

// overrule records that an old field gives way to its new form, which is the one
// that a server reads. That is exact only where the two say the same.
func (c *Changes) overrule(old, current *tree.Node, oldName, newName string) {
	if !isUnset(old) && !agree(old, current) {
		c.disagree(old, oldName, newName)
	}
}

func (c *Changes) disagree(at *tree.Node, oldName, newName string) {
	c.lost(at, "the old and the new field disagree (%s), and the new one was kept: correct it if the old one was meant", oldName+" and "+newName)
}

// agree takes a quantity in quotes for the same one without.
func agree(a, b *tree.Node) bool {
	return tree.Equal(a, b) || a.IsScalar() && b.IsScalar() && a.Canonical() == b.Canonical()
}

// hoistUnlessGiven is hoist, but under a current apiVersion a field that parent has already stays.
func (c *Changes) hoistUnlessGiven(parent *tree.Node, key string) {
	parent.Get(key).DeleteFields(func(field string, old *tree.Node) bool {
		given := c.bumped && parent.Get(field) != nil
		if given {
			c.overrule(old, parent.Get(field), key+"."+field, field)
		}
		return given
	})
	hoist(parent, key)
}
