package duplicates

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const keptOne = "kept one entry"

// dropEntryCopies keeps the first of items that all say the same.
func dropEntryCopies(_ *tree.Node, groups [][]*tree.Node) []merger {
	empty, no := tree.String(""), tree.Bool(false)
	implied := tree.Defaults{
		"name": empty, "subPath": empty, "subPathExpr": empty, "medium": empty, "type": empty, "readOnly": no, "optional": no,
		"mountPropagation": tree.String("None"), "protocol": tree.String("TCP"), "defaultMode": tree.Int(0o644),
	}
	return keepFirstCopy(groups, func(item *tree.Node) string { return item.Essence(implied) })
}

func dropServicePortCopies(_ *tree.Node, groups [][]*tree.Node) []merger {
	return keepFirstCopy(groups, func(port *tree.Node) string {
		return port.Essence(tree.Defaults{"name": tree.String(""), "protocol": tree.String("TCP"), "nodePort": tree.Int(0), "targetPort": port.Get("port")})
	})
}

func keepFirstCopy(groups [][]*tree.Node, meaning func(*tree.Node) string) []merger {
	mergers := make([]merger, len(groups))
	for i, group := range groups {
		first := meaning(group[0])
		if slices.ContainsFunc(group[1:], func(item *tree.Node) bool { return meaning(item) != first }) {
			mergers[i].remedy = "the entries differ, so remove or change one of them"
		} else {
			mergers[i] = merger{keep: group[0], remedy: keptOne}
		}
	}
	return mergers
}

// mergePorts joins container ports that have at most one name and one host binding between them.
func mergePorts(_ *tree.Node, groups [][]*tree.Node) []merger {
	mergers := make([]merger, len(groups))
	for i, group := range groups {
		named, oneName := soleClaim(group, func(port *tree.Node) entryKey { return entryKey{main: port.Get("name").Text()} })
		bound, oneBinding := soleClaim(group, hostBinding)
		switch {
		case !oneName:
			mergers[i].remedy = "it has two names, and a Service or a scraper may use either, so remove the unused one"
		case !oneBinding:
			mergers[i].remedy = "it is bound to the host in two ways, so remove one, or give it another containerPort"
		case named == nil || bound == nil || hostBinding(named) == hostBinding(bound):
			mergers[i] = merger{keep: cmp.Or(named, bound, group[0]), remedy: keptOne}
		default:
			mergers[i] = merger{keep: named, remedy: "merged its name and its host port into one entry", edit: func() {
				named.Put(bound.Take("hostPort"), bound.Take("hostIP"))
			}}
		}
	}
	return mergers
}

// hostBinding is one claim: a hostPort with no hostIP is on every address.
func hostBinding(port *tree.Node) entryKey {
	binding := entryKey{qualifier: port.Get("hostIP").Text()}
	if number := port.Get("hostPort"); number != nil && number.Canonical() != "0" {
		binding.main = number.Canonical()
	}
	return binding
}

// soleClaim returns the first item that makes a claim, and whether none makes another.
func soleClaim(items []*tree.Node, claim func(*tree.Node) entryKey) (first *tree.Node, sole bool) {
	for _, item := range items {
		switch {
		case claim(item) == entryKey{}:
		case first == nil:
			first = item
		case claim(item) != claim(first):
			return nil, false
		}
	}
	return first, true
}

// mergeHostAliases moves an IP's host names up to its first entry. Resolvers
// read /etc/hosts in order, so a name must not pass another IP that has it too.
func mergeHostAliases(list *tree.Node, groups [][]*tree.Node) []merger {
	type alias struct{ ip, host string }
	var (
		known     = map[alias]bool{}
		firstOf   = map[string]int{} // by IP
		lowest    = map[string]int{} // by host name: its last line so far, once merged
		moving    = map[string][]*tree.Node{}
		reordered = map[string]bool{}
	)
	for i, item := range list.Items() {
		ip := item.Get("ip").Text()
		if _, seen := firstOf[ip]; !seen {
			firstOf[ip] = i
		}
		for _, host := range item.Get("hostnames").Items() {
			a := alias{ip, strings.ToLower(host.Text())}
			if known[a] {
				continue
			}
			known[a] = true
			reordered[ip] = reordered[ip] || lowest[a.host] > firstOf[ip]
			lowest[a.host] = max(lowest[a.host], firstOf[ip])
			if i > firstOf[ip] {
				moving[ip] = append(moving[ip], host)
			}
		}
	}
	mergers := make([]merger, len(groups))
	for i, group := range groups {
		first, ip := group[0], group[0].Get("ip").Text()
		switch {
		case slices.ContainsFunc(group, func(item *tree.Node) bool { return item.Get("hostnames").IsScalar() || item.Get("hostnames").IsMap() }):
			mergers[i].remedy = "its hostnames are not a list, so correct them"
		case reordered[ip]:
			mergers[i].remedy = "merging would change the order of a host name's addresses, so list that name under one IP"
		case len(moving[ip]) == 0:
			mergers[i] = merger{keep: first, remedy: keptOne}
		default:
			mergers[i] = merger{keep: first, remedy: "merged its host names into one entry", edit: func() {
				first.Default("hostnames", tree.List())
				first.Get("hostnames").Append(moving[ip]...)
			}}
		}
	}
	return mergers
}
