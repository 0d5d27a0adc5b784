package duplicates

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/crd"
	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// schemaList is a list in which a custom resource's schema allows a key only once.
type schemaList struct {
	list  *tree.Node
	items *crd.Schema
	path  string
	// keys is empty for a set.
	keys []string
}

// schemaDedupes covers the keyed lists and sets that only a schema tells of.
func (c Config) schemaDedupes(p *engine.Pass, o *engine.Object, found func(dedupe)) {
	var lists []schemaList
	c.Pods.ServedSchema(p, o).Walk(o.Root(), func(n *tree.Node, s *crd.Schema, path crd.Path) {
		if keys, unique := s.ListKeys(); unique && n.IsList() && n.Len() > 1 {
			lists = append(lists, schemaList{n, s.Items(), path.String(), keys})
		}
	})
	if len(lists) == 0 {
		return
	}
	ofPods := c.podLists(p, o)
	for _, l := range slices.Backward(lists) { // from the inside out
		if ofPods[l.list] {
			continue
		}
		if groups := groupRepeated(l.list, unlessSpared(c, l.key)); len(groups) > 0 {
			found(l.dedupe(groups))
		}
	}
}

// podLists returns the lists that are deduped as a pod's, with more than a schema knows.
func (c Config) podLists(p *engine.Pass, o *engine.Object) map[*tree.Node]bool {
	lists := map[*tree.Node]bool{}
	add := func(parent *tree.Node, kinds []keyedList) {
		for _, kind := range kinds {
			for _, list := range parent.All(kind.path) {
				lists[list] = true
			}
		}
	}
	for _, container := range c.Pods.Containers(p, o) {
		lists[container.Get("env")] = true
		add(container, containerKeyedLists)
	}
	for _, spec := range c.Pods.All(p, o) {
		add(spec, podKeyedLists)
	}
	return lists
}

// key holds values, so no message shows it.
func (l schemaList) key(item *tree.Node) (entryKey, bool) {
	item = l.items.Defaulted(item)
	if len(l.keys) == 0 {
		return entryKey{main: item.Fingerprint()}, true
	}
	var key entryKey
	for _, field := range l.keys {
		key.main += item.Get(field).Fingerprint()
	}
	return key, item.IsMap()
}

func (l schemaList) dedupe(groups [][]*tree.Node) dedupe {
	mergers := keepFirstCopy(groups, func(item *tree.Node) string { return l.items.Defaulted(item).Fingerprint() })
	stuck := slices.ContainsFunc(mergers, func(m merger) bool { return m.keep == nil })
	what := "an entry"
	if len(l.keys) > 0 {
		what = "the same " + strings.Join(l.keys, " and ")
	}
	d := dedupe{storage: replacedWhole}
	copies := map[*tree.Node]bool{}
	for i, group := range groups {
		remedy := mergers[i].remedy
		if stuck && mergers[i].keep != nil {
			remedy = "the list was left as it is, because other entries of it differ"
		}
		d.notes = append(d.notes, note{group[1], fmt.Sprintf("%s lists %s %s", l.path, what, times(len(group))), remedy})
		for _, item := range group[1:] {
			copies[item] = true
		}
	}
	if !stuck {
		d.apply = func() { l.list.DeleteItems(func(item *tree.Node) bool { return copies[item] }) }
	}
	return d
}
