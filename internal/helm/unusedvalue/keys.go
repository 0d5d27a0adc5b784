package unusedvalue

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// key is a place in the user's values or in the chart's.
type key struct {
	*object
	parent   *key
	name     string
	children map[string]*key

	// given says that the user set it, and the next five what to.
	given                         bool
	value                         any
	scalar, null, list, isDefault bool
	inChart                       bool
	// text is the string that it holds, which tpl may render.
	text string

	// whole says that all below it is read, and tested that its being there or being empty matters.
	whole, tested bool
	// asked has the names that templates look up in it.
	asked map[string]bool
}

func (a *analysis) newKey(parent *key, name string) *key {
	k := &key{object: a.newObject(), parent: parent, name: name, children: map[string]*key{}, asked: map[string]bool{}}
	k.key = k
	return k
}

// child returns the key at a path below k, and makes it if need be.
func (a *analysis) child(k *key, path ...string) *key {
	for _, name := range path {
		if k.children[name] == nil {
			k.children[name] = a.newKey(k, name)
			k.fields[name] = value{k.children[name].object}
		}
		k = k.children[name]
	}
	return k
}

func (k *key) sorted() []*key {
	children := make([]*key, 0, len(k.children))
	for _, name := range slices.Sorted(maps.Keys(k.children)) {
		children = append(children, k.children[name])
	}
	return children
}

// add puts values below k: first the user's, then each chart's before its subcharts'.
func (a *analysis) add(k *key, values any, given bool) {
	table, isTable := values.(map[string]any)
	items, isList := values.([]any)
	overridden := k.given || k.inChart
	if given {
		k.given, k.value, k.null, k.scalar = true, values, values == nil, values != nil && !isTable && !isList
	} else if !k.inChart {
		k.inChart, k.isDefault = true, k.given && isSame(k.value, values)
	}
	for name, inner := range table {
		a.add(a.child(k, name), inner, given)
	}
	if !overridden {
		k.list = isList
		k.text, _ = values.(string)
		for i, item := range items {
			a.add(a.child(k, strconv.Itoa(i)), item, given)
		}
	}
}

// isSame allows for --set, whose numbers are integers where a file's are floats.
func isSame(given, own any) bool {
	if number, ok := given.(int64); ok {
		given = float64(number)
	}
	return reflect.DeepEqual(given, own)
}
