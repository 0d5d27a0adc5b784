package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

func flattenRuntimeClass(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	if spec.Get("runtimeHandler") == nil || c.bumped && root.Get("handler") != nil {
		return
	}
	c.did(root.Key("spec"), "moved the fields of spec to the top, and renamed runtimeHandler to handler")
	spec.Rename("runtimeHandler", "handler")
	hoist(root, "spec")
}
