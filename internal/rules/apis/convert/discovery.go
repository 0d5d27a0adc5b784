package convert

import "github.com/chartshim/chartshim/internal/manifest/tree"

// moveTopology turns the two labels that were used into fields. v1 has a
// deprecatedTopology for the rest, but ignores what is written to it.
func moveTopology(c *Changes, root *tree.Node) {
	for _, endpoint := range root.All("endpoints[]") {
		at, topology := endpoint.Key("topology"), endpoint.Get("topology")
		if at == nil {
			continue
		}
		c.did(at, "replaced topology by zone and nodeName")
		for _, move := range [][2]string{{"kubernetes.io/hostname", "nodeName"}, {"topology.kubernetes.io/zone", "zone"}} {
			label, field := move[0], move[1]
			switch value := topology.Get(label); {
			case isUnset(value), tree.Equal(value, endpoint.Get(field)):
				topology.Delete(label)
			case endpoint.Get(field) == nil:
				endpoint.PutBefore("topology", topology.Take(label).As(field))
			}
		}
		for label := range topology.Fields() {
			c.lost(at, "v1 has no place for the topology label %s", label)
		}
		endpoint.Delete("topology")
	}
}
