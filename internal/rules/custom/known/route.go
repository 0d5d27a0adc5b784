// Package known holds the moves that well-known projects have made with their
// APIs. They need no schema, so they serve where only a list of APIs is known.
package known

import (
	"cmp"
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// move is one step of some kinds, from one apiVersion to the next.
type move struct {
	from, to string
	kinds    []string
	// successor, if set, is the kind that took their place. Such a move is never mechanical.
	successor string
	link      string
	changes   []change
}

// Route is a chain of moves.
type Route struct {
	To, Kind string
	// Link is the upstream page for the first move that changes a body, else for the first.
	Link string

	moves []*move
}

// Record is what a route did to a body. It holds paths, but no value of the object.
type Record struct {
	// Changes were exact, Doubts say what may differ, and Obstacles what has to be done by hand.
	Changes, Doubts, Obstacles []string
}

// Routes returns a route to each apiVersion that succeeded one, the furthest first.
func Routes(apiVersion, kind string) []Route {
	var routes []Route
	for route := (Route{To: apiVersion, Kind: kind}); ; {
		i := slices.IndexFunc(moves, func(m move) bool { return m.from == route.To && slices.Contains(m.kinds, route.Kind) })
		if i < 0 {
			slices.Reverse(routes)
			return routes
		}
		next := &moves[i]
		route = Route{To: next.to, Kind: cmp.Or(next.successor, route.Kind), moves: append(slices.Clip(route.moves), next)}
		telling := slices.IndexFunc(route.moves, func(m *move) bool { return len(m.changes) > 0 || m.successor != "" })
		route.Link = route.moves[max(telling, 0)].link
		routes = append(routes, route)
	}
}

// Apply changes an object's body, but not its apiVersion. After an obstacle the object is of no use.
func (r Route) Apply(root *tree.Node) Record {
	var record Record
	for _, m := range r.moves {
		if m.successor != "" {
			return Record{Obstacles: []string{"the kind was replaced by " + r.Kind}}
		}
		for _, change := range m.changes {
			change(place{root, "", &record})
		}
	}
	return record
}
