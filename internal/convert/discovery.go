package convert

import "github.com/chartshim/chartshim/internal/tree"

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
			if endpoint.Get(field) == nil {
				endpoint.PutBefore("topology", takeSet(topology, label).As(field))
			} else if tree.Equal(endpoint.Get(field), topology.Get(label)) {
				topology.Delete(label)
			}
		}
		for label := range topology.Fields() {
			c.lost(at, "v1 has no place for the topology label %s", label)
		}
		endpoint.Delete("topology")
	}
}
