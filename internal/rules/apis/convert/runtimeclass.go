package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

func flattenRuntimeClass(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if spec.Get("runtimeHandler") == nil {
		return
	}
	c.did(root.Key("spec"), "moved the fields of spec to the top, and renamed runtimeHandler to handler")
	if handler := root.Get("handler"); c.bumped && handler != nil {
		c.overrule(spec.Take("runtimeHandler").Value(), handler, "spec.runtimeHandler", "handler")
	}
	spec.Rename("runtimeHandler", "handler")
	c.hoistUnlessGiven(root, "spec")
}
