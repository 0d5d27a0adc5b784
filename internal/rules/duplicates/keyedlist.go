package duplicates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// keyedList describes a list in which the API allows a key only once.
type keyedList struct {
	path, noun string
	key        func(item *tree.Node) (entryKey, bool)
	// merge defaults to dropEntryCopies.
	merge func(list *tree.Node, groups [][]*tree.Node) []merger
	// uniqueNames says that the items' names are a second key.
	uniqueNames bool
	storage     storage
	// patchKey is the field by which a patch names the entries of a list that is storedTwice.
	patchKey string
}

type entryKey struct{ main, qualifier string }

func (k entryKey) String() string {
	switch {
	case k.main == "":
		return "with no name"
	case k.qualifier == "":
		return k.main
	}
	return k.main + "/" + k.qualifier
}

func by(field string) func(*tree.Node) (entryKey, bool) {
	return func(item *tree.Node) (entryKey, bool) { return byText(item.Get(field)) }
}

func byText(item *tree.Node) (entryKey, bool) {
	return entryKey{main: item.Text()}, item.Text() != ""
}

// byReference takes a missing name for an empty one, as the API does.
func byReference(item *tree.Node) (entryKey, bool) {
	return entryKey{main: item.Get("name").Text()}, item.IsMap()
}

func byTopology(item *tree.Node) (entryKey, bool) {
	key := entryKey{item.Get("topologyKey").Text(), item.Get("whenUnsatisfiable").Text()}
	return key, key.main != ""
}

func byPort(field string) func(*tree.Node) (entryKey, bool) {
	return func(item *tree.Node) (entryKey, bool) {
		number := item.Get(field)
		key := entryKey{number.Text(), cmp.Or(item.Get("protocol").Text(), "TCP")}
		if strings.Trim(key.main, "0123456789") != "" || strings.HasPrefix(key.main, "0") {
			key.main = number.Canonical()
		}
		return key, number.IsScalar()
	}
}

// merger says how the items of one key become one.
type merger struct {
	// keep is nil where they cannot.
	keep *tree.Node
	// edit, if any, gives keep what the others added.
	edit func()
	// remedy is what was done, or what has to be.
	remedy string
}

func (c Config) findDedupes(parent *tree.Node, kinds []keyedList, of func() string, found func(dedupe)) {
	for i := range kinds {
		kind := &kinds[i]
		if c.Spares != nil {
			kind = new(*kind)
			kind.key = unlessSpared(c, kind.key)
		}
		if !strings.Contains(kind.path, ".") {
			kind.find(parent.Get(kind.path), of, found)
			continue
		}
		for _, list := range parent.All(kind.path) {
			kind.find(list, of, found)
		}
	}
}

func (k *keyedList) find(list *tree.Node, of func() string, found func(dedupe)) {
	if repeats(list, k.key) {
		found(k.dedupe(list, of()))
	}
	if k.uniqueNames && repeats(list, byName) {
		for _, group := range groupRepeated(list, byName) {
			first, _ := k.key(group[0])
			other := slices.IndexFunc(group, func(item *tree.Node) bool { key, _ := k.key(item); return key != first })
			if other > 0 {
				second, _ := k.key(group[other])
				fault := fmt.Sprintf("%ss %s and %s%s are both named %s", k.noun, first, second, of(), group[0].Get("name").Text())
				found(dedupe{notes: []note{{group[other], fault, "rename or remove one of them"}}})
			}
		}
	}
}

func byName(item *tree.Node) (entryKey, bool) { return byText(item.Get("name")) }

// groupRepeated returns the items of each key that has several.
func groupRepeated(list *tree.Node, keyOf func(*tree.Node) (entryKey, bool)) [][]*tree.Node {
	var groups [][]*tree.Node
	places := map[entryKey]int{}
	for _, item := range list.Items() {
		key, ok := keyOf(item)
		if !ok {
			continue
		}
		place, known := places[key]
		if !known {
			place, places[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return slices.DeleteFunc(groups, func(group []*tree.Node) bool { return len(group) < 2 })
}

func (k *keyedList) dedupe(list *tree.Node, of string) dedupe {
	groups := groupRepeated(list, k.key)
	merge := k.merge
	if merge == nil {
		merge = dropEntryCopies
	}
	mergers := merge(list, groups)
	stuck := slices.IndexFunc(mergers, func(m merger) bool { return m.keep == nil })

	d := dedupe{storage: k.storage}
	for i, group := range groups {
		key, _ := k.key(group[0])
		remedy := mergers[i].remedy
		if stuck >= 0 && mergers[i].keep != nil {
			other, _ := k.key(groups[stuck][0])
			remedy = fmt.Sprintf("the list was left as it is, because of %s %.253s", k.noun, other)
		}
		d.notes = append(d.notes, note{group[1], fmt.Sprintf("%s %s%s is listed %s", k.noun, key, of, times(len(group))), remedy})
	}
	if stuck >= 0 {
		return d
	}
	d.apply = func() {
		dropped := map[*tree.Node]bool{}
		for i, m := range mergers {
			if m.edit != nil {
				m.edit()
			}
			for _, item := range groups[i] {
				dropped[item] = item != m.keep
			}
		}
		list.DeleteItems(func(item *tree.Node) bool { return dropped[item] })
	}
	return d
}
